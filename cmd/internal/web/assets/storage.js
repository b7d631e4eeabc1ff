// @ts-check
// Values that are kept until the tab closes.

const storage = tabStorage();

/** Services behind one proxy share an origin, and so its storage. */
const slot = (/** @type {string} */ name) => `${name} ${location.pathname}`;

/** @type {(name: string) => string} */
export const recall = (name) => storage?.getItem(slot(name)) ?? "";

/**
 * @param {string} name
 * @param {string} value an empty one forgets
 * @returns {void}
 */
export function remember(name, value) {
  if (value) storage?.setItem(slot(name), value);
  else storage?.removeItem(slot(name));
}

/** @returns {Storage | undefined} nothing in a browser that blocks site data */
function tabStorage() {
  try {
    return sessionStorage;
  } catch {
    return undefined;
  }
}
