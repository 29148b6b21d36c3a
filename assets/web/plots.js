// Draws the server's Plotly figures. The library is only fetched once a view needs it.

let plotly;

function loadPlotly() {
  plotly ??= new Promise((resolve) => {
    const script = document.createElement("script");
    Object.assign(script, { src: new URL(BUNDLED.plotly, location.href), onload: resolve });
    document.head.append(script);
  });
  return plotly;
}

const plotSizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const drawn = target._fullLayout?.width;
    if (target.clientWidth && Math.abs(target.clientWidth - drawn) > 2) Plotly.Plots.resize(target);
  }
});

async function drawPlots(root, figures) {
  root.figures = figures; // A newer redraw may overtake this one while it waits.
  for (const node of root.querySelectorAll("[data-plot]")) {
    node.style.height = `${figures[node.dataset.plot].layout.height}px`;
  }
  for (const node of root.querySelectorAll("[data-plot]")) {
    await loadPlotly();
    if (root.figures !== figures) return;
    const figure = figures[node.dataset.plot], description = JSON.stringify(figure);
    if (node.drawnFrom === description) continue;
    node.drawnFrom = description;
    await Plotly.react(node, figure.data, figure.layout, { displayModeBar: false, typesetMath: false });
    node.removeAllListeners("plotly_click");
    node.on("plotly_click", ({ points: [point] }) => {
      if (!point.customdata) return;
      actFrom(node, ...point.customdata);
      if ("reveals" in node.dataset) revealTopRow();
    });
    plotSizes.observe(node);
  }
  showDrag();
}

// Slides the curves' marker without a redraw, which would take longer than a frame.
function moveMarker(value) {
  const plot = document.querySelector('[data-plot="curves"]');
  const marker = plot?.querySelector('.shapelayer [data-index="0"] path, .shapelayer path[data-index="0"]');
  if (!marker) return;
  const { xaxis, shapes } = plot._fullLayout;
  marker.setAttribute("transform", `translate(${xaxis.l2p(value) - xaxis.l2p(shapes[0].x0)})`);
}
