// Building the page. A string becomes a text node, so that a record's text is never read as markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false) node.setAttribute(name, value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const el = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (text, onclick, kind = "") => el("button", { class: kind, onclick }, text);
export const note = (...children) => el("p", { class: "note" }, children);
export const tag = (text, kind = "") => el("span", { class: `tag ${kind}` }, text);
export const verdict = (label) => (label ? tag("Match", "yes") : tag("No match", "no"));
export const number = (value) => value.toLocaleString("en");
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

// The filled part of a bar that runs from 0 to 1.
export function stretch(from, to) {
  const part = el("i", {});
  Object.assign(part.style, { marginLeft: `${100 * from}%`, width: `${100 * (to - from)}%` });
  return part;
}

export const dialog = document.querySelector("dialog");

export function showDialog(title, body, ...actions) {
  fill(dialog, el("h2", { tabindex: -1 }, title), body, el("div", { class: "actions" }, actions));
  if (!dialog.open) dialog.showModal();
  dialog.firstChild.focus(); // not a button, which a key meant for the page would press
}

export const closeButton = (text = "Close") => button(text, () => dialog.close());
