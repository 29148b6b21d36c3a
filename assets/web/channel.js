// Sends actions to the server in order, one request at a time, and applies what comes back.

const HEARTBEAT_MS = 2000;
const NO_ANSWER = "The server is not answering. Trying again…";
const MOVES = ["edit", "choose"]; // Of a run of moves of one control, only the last matters.

// The tab's own storage outlives a reload and Back, so the page finds its work again.
const STORED_AS = `otfcbm ${location.pathname}`;
const identity = recalled() ?? { visit: randomKey(), had_work: false };
const panels = new Map();
let server, followModel, shownLayout, scene, revision;
let queued = [];
let exchanging = false, wanted = false, waiting = false;
let uploads = Promise.resolve(), uploading = 0;

function randomKey() {
  return [...crypto.getRandomValues(new Uint32Array(5))].map((n) => n.toString(16).padStart(8, "0")).join("");
}

function recalled() {
  try {
    return JSON.parse(sessionStorage.getItem(STORED_AS));
  } catch {
    return null; // A frame may be denied storage. The page then works until it is reloaded.
  }
}

function remember() {
  try {
    sessionStorage.setItem(STORED_AS, JSON.stringify(identity));
  } catch {}
}

const message = (more) => ({ ...identity, hidden: document.hidden, ...more });
const panelOf = (node) => [...panels.values()].find(({ element }) => element.contains(node));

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
  if (!server) setTimeout(heartbeat, HEARTBEAT_MS);
  [server, followModel] = [functions, onLayout];
  remember();
  refresh();
}

// Tells the server that this page is open, and learns of whatever has changed without it.
async function heartbeat() {
  if (!exchanging && !waiting) {
    const reply = await server.exchange(message()).catch(() => null);
    if (reply?.revision !== revision || "offline" in document.body.dataset) refresh();
  }
  setTimeout(heartbeat, HEARTBEAT_MS);
}

// An action carries the scene that its control was showing, which may no longer be the server's.
function actFrom(control, name, ...values) {
  const last = queued.at(-1);
  if (last?.name === name && (name === "hover" || (MOVES.includes(name) && last.values[0] === values[0]))) {
    queued.pop();
  }
  queued.push({ name, values, control, scene: panelOf(control)?.scene ?? scene });
  refresh();
}

const act = (name, ...values) => actFrom(null, name, ...values);

async function refresh() {
  wanted = true;
  if (exchanging || !server) return;
  exchanging = true;
  document.body.dataset.busy = "";
  await null; // Lets one event's actions travel together.
  let unfinished = false;
  while (wanted) {
    wanted = false;
    unfinished = await exchange();
  }
  exchanging = false;
  if (unfinished) waitForWork();
  else if (!uploading && !("offline" in document.body.dataset)) delete document.body.dataset.busy;
  const layout = panels.get("header")?.data;
  if (layout && JSON.stringify(layout) !== shownLayout) {
    shownLayout = JSON.stringify(layout);
    document.body.toggleAttribute("data-no-regions", !layout.regions);
    followModel(layout);
  }
}

// One round trip. Resolves to whether the server is still working on something that is on show.
async function exchange() {
  const sent = queued.splice(0);
  for (const { control } of sent) {
    // A field is drawn again even if its value is refused, so that it shows the one in use.
    if (control?.unsent && panelOf(control)) [control.unsent, panelOf(control).version] = [false, ""];
  }
  const visible = [...panels].filter(([, panel]) => panel.element.wasVisible);
  const held = Object.fromEntries(visible.map(([name, panel]) => [name, panel.version]));
  const actions = sent.map((action) => [action.name, action.values, action.scene]);
  const reply = await server.exchange(message({ actions, held })).catch(() => null);
  if (!reply?.panels) {
    document.body.dataset.offline = reply?.refusal ?? NO_ANSWER;
    queued.unshift(...sent); // The next heartbeat tries them again.
    return (wanted = false);
  }
  delete document.body.dataset.offline;
  ({ scene, revision, has_work: identity.had_work } = reply);
  remember();
  if (drag?.released && !queued.some(({ name }) => name === "edit")) drag = null;
  for (const [name, panel] of visible) {
    if (reply.panels[name]) apply(panel, reply.panels[name]);
    if (!reply.panels[name]?.pending) panel.scene = scene;
  }
  showDrag();
  followChosenConcept();
  return reply.waiting;
}

async function waitForWork() {
  if (waiting) return;
  waiting = true;
  await server.wait(message()).catch(() => null);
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
    const data = { ...identity, kind, file };
    const arrived = await server.upload({ binary: true, data }).catch(() => null);
    uploading -= 1;
    document.body.toggleAttribute("data-uploading", uploading > 0);
    if (arrived === true) refresh();
    else act("upload_failed", file.name);
  });
}

async function download(kind, values) {
  while (exchanging) await new Promise((resolve) => setTimeout(resolve, 20));
  const file = await server.download(message({ kind, values, scene })).catch(() => null);
  if (!file) return refresh();
  const blob = await (await fetch(`data:application/octet-stream;base64,${file.base64}`)).blob();
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: file.name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

window.otfcbm = { mount, connect, act };
