// @ts-check
// The page is built from nodes and text, never from markup.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return found;
}

/**
 * @param {string} tag
 * @param {string} classes
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children);
  return made;
}

/**
 * Replaces only what differs, so that a selection, the focus and an open menu outlast a refresh.
 * @param {Node} parent
 * @param {Node[]} wanted
 * @returns {void}
 */
function patch(parent, wanted) {
  for (const [i, next] of wanted.entries()) {
    const shown = parent.childNodes[i];
    if (!shown) parent.appendChild(next);
    else if (shown.cloneNode().isEqualNode(next.cloneNode())) patch(shown, [...next.childNodes]);
    else shown.replaceWith(next);
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * Makes children the content of the element with that ID.
 * @param {string} id
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
export function show(id, ...children) {
  const parent = find(id, HTMLElement);
  patch(parent, [...element("div", "", ...children).childNodes]);
  return parent;
}
