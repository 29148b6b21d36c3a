// Sends actions to the server in order, one request at a time, and applies what comes back.

const visit = [...crypto.getRandomValues(new Uint32Array(5))].map((n) => n.toString(16).padStart(8, "0")).join("");
const panels = new Map();
let server, followModel, shownLayout;
let queued = [];
let exchanging = false, wanted = false, waiting = false, returning = false;
let uploads = Promise.resolve(), uploading = 0;

const visibility = new ResizeObserver((entries) => {
  const appeared = entries.filter(({ target, contentRect }) => {
    const was = target.wasVisible;
    target.wasVisible = contentRect.width > 0;
    return target.wasVisible && !was;
  });
  if (appeared.length) refresh();
});

function mount(name, element) {
  panels.set(name, { element, version: "" });
  visibility.observe(element);
}

function connect(functions, onLayout) {
  [server, followModel] = [functions, onLayout];
  refresh();
}

function act(name, ...values) {
  // Of a run of moves of one control, only the last matters.
  const last = queued.at(-1);
  if (last?.[0] === name && (name === "hover" || (["edit", "choose"].includes(name) && last[1][0] === values[0]))) {
    queued.pop();
  }
  queued.push([name, values]);
  refresh();
}

async function refresh() {
  wanted = true;
  if (exchanging || !server) return;
  exchanging = true;
  document.body.dataset.busy = "";
  await null; // Lets one event's actions travel together.
  let unfinished = false;
  while (wanted) {
    wanted = false;
    const actions = queued.splice(0);
    const visible = [...panels].filter(([, panel]) => panel.element.wasVisible);
    const held = Object.fromEntries(visible.map(([name, panel]) => [name, panel.version]));
    const reply = await server.exchange({ visit, returning, actions, held }).catch(() => null);
    document.body.toggleAttribute("data-offline", !reply?.panels);
    if (!reply?.panels) {
      queued.unshift(...actions);
      setTimeout(refresh, 2000);
      break;
    }
    returning = true;
    if (drag?.released && !queued.some(([name]) => name === "edit")) drag = null;
    for (const [name, content] of Object.entries(reply.panels)) apply(panels.get(name), content);
    showDrag();
    unfinished = reply.waiting;
  }
  exchanging = false;
  if (unfinished) waitForWork();
  else if (!uploading) delete document.body.dataset.busy;
  const layout = panels.get("header")?.data;
  if (layout && JSON.stringify(layout) !== shownLayout) {
    shownLayout = JSON.stringify(layout);
    document.body.toggleAttribute("data-no-regions", !layout.regions);
    followModel(layout);
  }
}

async function waitForWork() {
  if (waiting) return;
  waiting = true;
  await server.wait({ visit }).catch(() => null);
  waiting = false;
  refresh();
}

function apply(panel, content) {
  const root = panel.element.querySelector(".panel");
  if (!root) return requestAnimationFrame(refresh);
  panel.version = content.version ?? "";
  panel.data = content.data;
  root.setAttribute("aria-busy", Boolean(content.pending));
  root.dataset.pending = content.pending ?? "";
  if (content.error) {
    morph(root, '<p class="problem" role="alert"></p>');
    root.firstChild.textContent = content.error;
  } else if (!content.pending) {
    morph(root, content.html);
    drawPlots(root, content.plots);
  }
}

function upload(kind, file, megabytes = 50) {
  if (file.size > megabytes * 1e6) return act("too_large", file.name, megabytes);
  uploading += 1;
  Object.assign(document.body.dataset, { busy: "", uploading: "" });
  // In turn, so that a large file cannot finish after a later one and replace it.
  uploads = uploads.then(async () => {
    const data = { visit, returning, kind, file };
    const arrived = await server.upload({ binary: true, data }).catch(() => null);
    uploading -= 1;
    document.body.toggleAttribute("data-uploading", uploading > 0);
    if (arrived === true) refresh();
    else act("upload_failed", file.name);
  });
}

async function download(kind) {
  while (exchanging) await new Promise((resolve) => setTimeout(resolve, 20));
  const file = await server.download({ visit, kind });
  if (!file) return refresh();
  const blob = await (await fetch(`data:application/octet-stream;base64,${file.base64}`)).blob();
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: file.name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

window.otfcbm = { mount, connect, act };
