// The server sends the outcome at every position of the slider under the pointer, so a drag
// only looks them up. The edit itself is sent on release, or when the hand rests.

const REST_MS = 150;
let drag = null, resting, followedRow;

const conceptOf = (slider) => Number(slider.dataset.concept);

function showDrag() {
  if (!drag?.slider.isConnected) drag = null; // Another model or photo has rows of its own.
  if (!drag) {
    const plot = document.querySelector('[data-plot="curves"]')?._fullLayout;
    if (plot) moveMarker(plot.shapes[0].x0);
    return false;
  }
  const value = Number(drag.slider.value), concept = conceptOf(drag.slider);
  const row = drag.slider.closest(".concept");
  row.classList.add("edited");
  row.querySelector(".value").textContent = value.toFixed(2);
  if (panels.get("curves")?.data === concept) moveMarker(value);

  const sweep = panels.get("sweep")?.data;
  if (sweep?.concept !== concept) return false;
  const lines = document.querySelectorAll("#panel-prediction .class");
  const leaders = sweep.steps[Math.round(value * 100)];
  // Going to or from "nothing recognised" changes the whole panel, which is the server's to draw.
  if (!leaders.length || !lines.length) return false;
  leaders.forEach(([label, probability, text], place) => {
    const [name, before, beforeText] = sweep.classes[label], line = lines[place];
    if (!line) return;
    line.querySelector(".name").textContent = name;
    line.querySelector(".now").textContent = text;
    line.querySelector(".was").textContent = `was ${beforeText}`;
    line.style.setProperty("--now", probability);
    line.style.setProperty("--was", before);
    line.parentNode.classList.add("changed");
  });
  return true;
}

function onSlider(type, handler) {
  document.addEventListener(type, ({ target }) => target.dataset?.concept && handler(target), true);
}

function announce(slider) {
  if (!drag && panels.get("sweep")?.data?.concept !== conceptOf(slider)) {
    actFrom(slider, "hover", conceptOf(slider));
  }
}

function sendEdit(slider) {
  clearTimeout(resting);
  if (slider.isConnected) actFrom(slider, "edit", conceptOf(slider), Number(slider.value));
}

function release(slider) {
  if (drag?.slider !== slider || drag.released) return;
  drag.released = true;
  sendEdit(slider);
}

onSlider("pointerover", announce);
onSlider("focus", announce);
onSlider("input", (slider) => {
  if (drag?.slider !== slider) actFrom(slider, "pick_concept", conceptOf(slider));
  drag = { slider, released: false };
  clearTimeout(resting);
  if (showDrag()) resting = setTimeout(sendEdit, REST_MS, slider);
  else sendEdit(slider);
});
// A drag that ends where it began fires no change event.
for (const type of ["change", "pointerup", "pointercancel", "blur"]) onSlider(type, release);

function followChosenConcept() {
  const row = document.querySelector(".concept.chosen");
  if (!row || row.id === followedRow) return;
  followedRow = row.id;
  const list = row.parentNode, above = row.offsetTop - list.scrollTop;
  const isInView = above >= row.offsetHeight - 4 && above + row.offsetHeight / 2 <= list.clientHeight;
  if (!isInView && !drag) list.scrollTop = row.offsetTop - list.clientHeight / 2;
}

function revealTopRow() {
  followedRow = null;
  document.querySelector(".concept-list")?.scrollIntoView({ block: "nearest", behavior: "smooth" });
}

// The list is one stop for the Tab key, not hundreds: up and down move between its rows.
document.addEventListener("keydown", (event) => {
  const row = event.target.closest?.(".concept");
  const step = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
  if (!row || !step) return;
  event.preventDefault();
  const next = row[step]?.matches(".choice") ? row[step][step] : row[step];
  const slider = event.target.dataset.concept && next?.querySelector("input:enabled");
  (slider || next?.querySelector(".name"))?.focus();
});
