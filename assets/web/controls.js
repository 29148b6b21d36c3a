// The templates' data attributes, turned into actions.
//   data-act="name" data-values="[...]"   a button, or a field whose value is added last
//   data-live                             a field that is sent as it changes, not only when left
//   data-repeats                          a button for which a double click means twice
//   data-reveals                          a button whose result is in the top row
//   data-opens="Checks"                   a button whose result is in that view
//   data-point="name"                     a picture: gets the click as fractions
//   data-drag="name"                      a picture: gets a dragged box
//   data-upload="kind", data-download="kind"

const FIELDS = "input, select, textarea";
const TYPED = "textarea, [type=text], [type=search], [type=number]";
const DRAG_PIXELS = 12;
const VIEW_PIXELS = 380;

const valuesOf = (control) => JSON.parse(control.dataset.values ?? "[]");

function send(field) {
  field.unsent = true;
  actFrom(field, field.dataset.act, ...valuesOf(field), field.type === "checkbox" ? field.checked : field.value);
}

function sendFile(input, file) {
  upload(input?.dataset.upload ?? "photo", file, Number(input?.dataset.megabytes ?? 50));
}

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("[data-act], [data-download]");
  if (!button || button.matches(FIELDS)) return;
  // By the second click of a double click, another button may be under the pointer.
  if (detail > 1 && !("repeats" in button.dataset)) return;
  if (button.dataset.download) return download(button.dataset.download, valuesOf(button));
  actFrom(button, button.dataset.act, ...valuesOf(button));
  if ("reveals" in button.dataset) revealTopRow();
  if (button.dataset.opens) openView(button.dataset.opens);
});

function openView(label) {
  // On a narrow screen, Gradio moves the last tabs into a menu.
  const tabs = document.querySelectorAll("#views [role=tab], #views .overflow-dropdown button");
  [...tabs].find((tab) => tab.textContent.trim() === label)?.click();
  const views = document.querySelector("#views");
  const hidden = views.getBoundingClientRect().top + VIEW_PIXELS - innerHeight;
  if (hidden > 0) scrollBy({ top: hidden, behavior: "smooth" });
}

document.addEventListener("change", ({ target }) => {
  if (target.dataset.upload && target.files.length) {
    sendFile(target, target.files[0]);
    target.value = "";
  } else if (target.dataset.act && !("live" in target.dataset)) send(target);
});

document.addEventListener("input", ({ target }) => {
  if (!target.dataset.act) return;
  target.unsent = true;
  if ("live" in target.dataset) send(target);
});

// Typing that was taken back fires no change event.
document.addEventListener("focusout", ({ target }) => {
  if (target.unsent && !queued.some(({ control }) => control === target)) target.unsent = false;
});

document.addEventListener("keydown", (event) => {
  const { target, key, shiftKey } = event;
  if (key === "Enter" && !shiftKey && !event.isComposing && target.matches(".sent-on-enter")) {
    event.preventDefault();
    send(target);
  } else if (key?.toLowerCase() === "z" && (event.ctrlKey || event.metaKey) && !target.matches(TYPED)) {
    event.preventDefault();
    act(shiftKey ? "redo" : "undo");
  }
});

document.addEventListener("pointerdown", (down) => {
  const picture = down.target.closest("[data-point]");
  if (!picture || down.button || down.target.closest("button")) return;
  const bounds = picture.getBoundingClientRect(), band = picture.querySelector(".band");
  const within = (offset, length) => Math.min(1, Math.max(0, offset / length));
  const place = (e) => [within(e.clientX - bounds.left, bounds.width), within(e.clientY - bounds.top, bounds.height)];
  const boxTo = (event) => {
    const [[x0, y0], [x1, y1]] = [place(down), place(event)];
    return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  };
  const listening = new AbortController();
  const listen = (type, handler) => document.addEventListener(type, handler, { signal: listening.signal });
  const finish = () => {
    listening.abort();
    band?.removeAttribute("style");
  };
  listen("pointermove", (event) => {
    const [x0, y0, x1, y1] = boxTo(event).map((edge) => edge * 100);
    if (band) band.style.cssText = `display: block; inset: ${y0}% ${100 - x1}% ${100 - y1}% ${x0}%`;
  });
  listen("pointercancel", finish);
  listen("pointerup", (up) => {
    finish();
    const moved = [Math.abs(up.clientX - down.clientX), Math.abs(up.clientY - down.clientY)];
    if (Math.max(...moved) < DRAG_PIXELS) actFrom(picture, picture.dataset.point, ...place(down));
    else if (picture.dataset.drag && Math.min(...moved) >= DRAG_PIXELS) actFrom(picture, picture.dataset.drag, boxTo(up));
  });
});

document.addEventListener("paste", (event) => {
  // Cells copied from a spreadsheet carry a picture of themselves too.
  const isText = event.target.matches?.(FIELDS) && event.clipboardData.types.includes("text/plain");
  if (isText || !event.clipboardData.files.length) return;
  event.preventDefault();
  sendFile(null, event.clipboardData.files[0]);
});

document.addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  // A panel that has a file button gets the file. Anywhere else it is the photo.
  sendFile(event.target.closest?.(".panel")?.querySelector("[data-upload]"), event.dataTransfer.files[0]);
});
// The page's own pictures, dropped back on it, would replace the photo.
document.addEventListener("dragstart", (event) => event.target.matches?.("img") && event.preventDefault());
document.addEventListener("dragover", (event) => event.preventDefault());
