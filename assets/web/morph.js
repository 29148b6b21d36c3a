// Updates a panel in place, so that focus, scrolling and a drag survive a redraw.

// What is being typed or dragged is newer than what the server has seen.
const isAhead = (field) => field.unsent || field === drag?.slider;

function morph(target, html) {
  Idiomorph.morph(target, html, {
    morphStyle: "innerHTML",
    callbacks: {
      beforeNodeMorphed: (node) => !node.dataset?.plot, // Plotly owns what is inside.
      beforeAttributeUpdated: (name, node) => !(["value", "checked"].includes(name) && isAhead(node)),
    },
  });
}
