// Elements are built from nodes and strings, never from markup, so a file's name is always text.

export const $ = (id) => document.getElementById(id);

export const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace a node's children. The keyboard focus passes to the new element with the same ID. */
export function show(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement.id;
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  if (focused) $(focused)?.focus();
}

export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const button = (label, key, onclick, more = {}) =>
  el("button", { onclick, ...more }, label, key && [" ", el("kbd", {}, key)]);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (name === "disabled") node.disabled = value;
    else node.setAttribute(name, value);
  }
  show(node, children);
  return node;
}

let toastTimer;

export function toast(message, isError = false) {
  Object.assign($("toast"), { textContent: message, hidden: false, className: isError ? "error" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), isError ? 8000 : 3000);
}

/** Resolve to the answer chosen, or to "" on Escape. Enter gives the first. */
export function ask(question, ...answers) {
  const dialog = $("dialog");
  const buttons = answers.map((answer) => button(answer, null, () => dialog.close(answer)));
  show(dialog, el("p", {}, question), el("div", { class: "choices" }, buttons));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}
