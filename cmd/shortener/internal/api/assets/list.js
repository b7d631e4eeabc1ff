// @ts-check
// The list of links, a page at a time.

import { find, html, show } from "./dom.js";
import { getPage, watchLinks } from "./links.js";
import { loader } from "./loader.js";
import { actions, origin, summary } from "./summary.js";

const newer = find("newer", HTMLButtonElement);
const older = find("older", HTMLButtonElement);
const load = loader("list-problem");

/** The cursors of the pages up to the one shown, since the API pages only forwards. */
let trail = [""];
/** @type {import("./links.js").Page} */
let page = { links: [], next: null };

/**
 * @param {string[]} wanted the trail to the page
 * @returns {Promise<void>}
 */
export function showList(wanted = trail) {
  return load(() => getPage(wanted[wanted.length - 1]), (answer) => {
    if (answer.links.length === 0 && wanted.length > 1) { // its last link was deleted
      showList(wanted.slice(0, -1));
      return;
    }
    [trail, page] = [wanted, answer];
    draw();
  });
}

/** @returns {void} */
function draw() {
  const rows = page.links.map((link) => html("li", { class: "row" }, summary(link), origin(link), actions(link, "copy", "qr", "stats", "edit", "delete")));
  show("links", ...rows, rows.length === 0 && html("li", { class: "empty" }, "No links yet. Paste a URL above to make the first."));
  show("page-number", `Page ${trail.length}`);
  newer.disabled = trail.length === 1;
  older.disabled = !page.next;
  find("pages", HTMLElement).hidden = newer.disabled && older.disabled;
}

/**
 * @param {string[]} wanted
 * @returns {Promise<void>}
 */
async function turnTo(wanted) {
  await showList(wanted);
  find("listing-title", HTMLElement).focus();
}

newer.addEventListener("click", () => turnTo(trail.slice(0, -1)));
older.addEventListener("click", () => turnTo([...trail, page.next ?? ""]));

watchLinks((change, changed) => {
  if (change === "edited") {
    page.links = page.links.map((link) => (link.code === changed.code ? changed : link));
    draw();
  } else {
    showList(change === "created" ? [""] : trail);
  }
});
