// Keeps the dashboard's styles and listeners off the rest of a page that it is part of.

const ROOT = "#otfcbm";

// The id also makes each rule outrank Gradio's own.
function confined(selector) {
  if (/^body\b/.test(selector)) return selector.replace("body", `body:not(${ROOT})`);
  return `${ROOT} ${selector.replace(/^\.gradio-container /, "")}`;
}

function confine(rules) {
  for (const rule of rules) {
    if (rule.selectorText) rule.selectorText = rule.selectorText.split(/,\s*(?![^(]*\))/).map(confined).join();
    else if (rule.cssRules) confine(rule.cssRules);
  }
}

const styles = new CSSStyleSheet();
styles.replaceSync(BUNDLED.css);
confine(styles.cssRules);
styles.insertRule(`${ROOT} { gap: 0; }`);
document.adoptedStyleSheets.push(styles);

// These come before the dashboard's own listeners, which take a photo or Ctrl-Z from anywhere.
for (const type of ["dragover", "dragstart", "drop", "keydown", "paste"]) {
  document.addEventListener(type, (event) => {
    if (type === "keydown" && event.key?.toLowerCase() !== "z") return;
    const isAnothers = event.target.closest?.(".block") && !event.target.closest(ROOT);
    if (isAnothers || !document.querySelector(ROOT)?.offsetWidth) event.stopImmediatePropagation();
  });
}
