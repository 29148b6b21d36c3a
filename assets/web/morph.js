// Updates a panel in place, so that focus, scrolling and a drag survive a redraw.

// What is being typed or dragged is newer than what the server has seen.
const isAhead = (field) => field.unsent || field === drag?.slider;

function morph(target, html) {
  Idiomorph.morph(target, html, {
    morphStyle: "innerHTML",
    callbacks: {
      // Plotly owns what is inside a plot. Of the hundreds of sliders' rows, few ever change.
      beforeNodeMorphed: (node, next) => !(node.dataset?.plot || (node.matches?.(".concept") && node.isEqualNode(next))),
      beforeAttributeUpdated: (name, node) => !(["value", "checked"].includes(name) && isAhead(node)),
    },
  });
}
