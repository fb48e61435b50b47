// Building elements. A string always becomes a text node, so no user's text is read as markup.

const present = (child) => child !== null && child !== undefined && child !== false;

/** Replace an element's children. Arrays are flattened; null and false are left out. */
export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity).filter(present)) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

function build(element, classes, children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes).filter(([, value]) => present(value))) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(element, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes);
  return fill(element, children);
}

// The content security policy forbids style attributes, but not the style object.
function setStyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}

/** `h("a.button", {href}, "text")`. The attributes are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, children);
}

export function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

let ids = 0;
export const newId = () => `id-${++ids}`;

/** A form's [name, value] pairs, less the empty ones. */
export const filledIn = (form) => [...new FormData(form)].filter(([, value]) => value !== "");

export function save(blob, filename) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
