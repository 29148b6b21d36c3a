// The templates' data attributes, turned into actions.
//   data-act="name" data-values="[...]"   a button, or a field whose value is added last
//   data-point="name"                     a picture: gets the click as fractions
//   data-drag="name"                      a picture: gets a dragged box
//   data-upload="kind", data-download="kind"

const FIELDS = "input, select, textarea";
const DRAG_PIXELS = 12;

function send(control, ...more) {
  act(control.dataset.act, ...JSON.parse(control.dataset.values ?? "[]"), ...more);
}

document.addEventListener("click", ({ target }) => {
  const control = target.closest("[data-act], [data-download]");
  if (!control || control.matches(FIELDS)) return;
  if (control.dataset.download) download(control.dataset.download);
  else send(control);
});

document.addEventListener("change", ({ target }) => {
  if (target.dataset.upload && target.files.length) {
    upload(target.dataset.upload, target.files[0], Number(target.dataset.megabytes ?? 50));
    target.value = "";
  } else if (target.dataset.act) send(target, target.type === "checkbox" ? target.checked : target.value);
});

document.addEventListener("input", ({ target }) => {
  if (target.dataset.act && target.type === "search") send(target, target.value);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && event.target.matches("textarea.sent-on-enter")) {
    event.preventDefault();
    send(event.target, event.target.value);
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
    if (Math.max(...moved) < DRAG_PIXELS) act(picture.dataset.point, ...place(down));
    else if (picture.dataset.drag && Math.min(...moved) >= DRAG_PIXELS) act(picture.dataset.drag, boxTo(up));
  });
});

function takePhoto(event, transfer) {
  if (!transfer?.files.length) return;
  event.preventDefault();
  upload("photo", transfer.files[0]);
}

document.addEventListener("paste", (event) => {
  // Cells copied from a spreadsheet carry a picture of themselves too.
  const isText = event.target.matches?.(FIELDS) && event.clipboardData.types.includes("text/plain");
  if (!isText) takePhoto(event, event.clipboardData);
});
// The page's own pictures, dropped back on it, would replace the photo.
document.addEventListener("dragstart", (event) => event.target.matches?.("img") && event.preventDefault());
document.addEventListener("drop", (event) => takePhoto(event, event.dataTransfer));
document.addEventListener("dragover", (event) => event.preventDefault());
