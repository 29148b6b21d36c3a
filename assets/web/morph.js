// Updates a panel in place, so that focus, scrolling and a drag survive a redraw.

function morphChildren(target, source) {
  const wanted = [...source.childNodes];
  while (target.childNodes.length > wanted.length) target.lastChild.remove();
  wanted.forEach((next, index) => {
    const node = target.childNodes[index];
    if (!node) target.append(next);
    else if (node.nodeName !== next.nodeName || node.dataset?.plot !== next.dataset?.plot) {
      node.replaceWith(next);
    } else if (node.nodeType !== Node.ELEMENT_NODE) node.nodeValue = next.nodeValue;
    else if (!node.dataset.plot) morphElement(node, next);
  });
}

function morphElement(node, next) {
  const isField = node.matches("input:not([type=file]), select, textarea");
  const { value, checked } = next;
  if (!node.isEqualNode(next)) {
    for (const { name } of [...node.attributes]) {
      if (!next.hasAttribute(name)) node.removeAttribute(name);
    }
    for (const attribute of next.attributes) {
      if (node.getAttribute(attribute.name) !== attribute.value) {
        node.setAttribute(attribute.name, attribute.value);
      }
    }
  }
  morphChildren(node, next);
  if (!isField) return;
  node.checked = checked;
  // What is being typed or dragged is newer than what the server has seen.
  const typing = node === document.activeElement && node.matches("textarea, [type=search], [type=text]");
  if (!typing && node !== drag?.slider && node.value !== value) node.value = value;
}

function morph(target, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  morphChildren(target, template.content);
}
