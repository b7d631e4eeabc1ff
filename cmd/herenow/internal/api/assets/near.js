// @ts-check
// Who is near the chosen place. The plot has all who were fetched, and the list a page of them.

import { bearing, courseName, length } from "./compass.js";
import { find, html, show } from "./dom.js";
import { loader } from "./loader.js";
import { plot } from "./plot.js";
import { getPlace, search } from "./routes.js";
import { currentUser, watchUser } from "./you.js";

/**
 * @typedef {import("./routes.js").Place} Place
 * @typedef {import("./routes.js").Batch} Batch
 * @typedef {{centre: Place, radius: number, found: Batch, start: number}} View start is the list's first row
 */

const pageSize = 10;
const radiusMenu = find("radius", HTMLSelectElement);
const nearer = find("nearer", HTMLButtonElement);
const farther = find("farther", HTMLButtonElement);
const load = loader("near-problem");

/** @type {View | undefined} */
let view;

/**
 * @param {Place} centre
 * @returns {void}
 */
export function showNear(centre) {
  const radius = Number(radiusMenu.value);
  if (centre.id !== view?.centre.id || radius !== view.radius) { // the last answer would pass for this one
    show("head-count", "Who is near");
    find("answer", HTMLElement).hidden = true;
  }
  view = { centre, radius, found: { users: [], next: "" }, start: 0 };
  showPage(view);
}

/**
 * @param {View} wanted
 * @returns {Promise<void>}
 */
function showPage({ centre, radius, found, start }) {
  return load(async () => {
    if (start >= found.users.length && found.next !== null) {
      const { users, next } = await search(centre.id, radius, found.next);
      found = { users: [...found.users, ...users], next };
    }
    const placeIDs = new Set(found.users.slice(start, start + pageSize).map(({ placeId }) => placeId));
    return Promise.all([...placeIDs].map(getPlace));
  }, (places) => {
    view = { centre, radius, found, start };
    draw(view, new Map(places.map(({ id, name }) => [id, name])));
  });
}

/**
 * @param {View} shown
 * @param {Map<string, string>} placeNames
 * @returns {void}
 */
function draw({ centre, radius, found, start }, placeNames) {
  const you = currentUser()?.id;
  const count = found.users.length;
  const rows = found.users.slice(start, start + pageSize).map((person) => html("li", { class: "row" },
    html("bdi", { class: "name clipped", title: person.name }, person.name),
    html("a", { class: "clipped", href: `#/${person.placeId}` }, placeNames.get(person.placeId)),
    person.id === you && html("span", { class: "pill good" }, "you"),
    html("span", { class: "way" }, person.distance === 0 ? "here" : `${length(person.distance)} ${courseName(centre, bearing(centre, person))}`)));
  show("head-count", `${found.next ? "The nearest " : ""}${count.toLocaleString("en")} ${count === 1 ? "person" : "people"}`);
  show("people", ...rows, count === 0 && html("li", { class: "empty" }, "Nobody is checked in this near."));
  show("plot", plot(centre, radius, found, you));
  show("page-number", `Page ${start / pageSize + 1}`);
  nearer.disabled = start === 0;
  farther.disabled = start + pageSize >= count && !found.next;
  find("pages", HTMLElement).hidden = nearer.disabled && farther.disabled;
  find("answer", HTMLElement).hidden = false;
}

/**
 * @param {HTMLButtonElement} button
 * @param {number} rows
 * @returns {Promise<void>}
 */
async function turn(button, rows) {
  if (view) await showPage({ ...view, start: Math.max(view.start + rows, 0) });
  if (button.disabled) find("head-count", HTMLElement).focus();
}

const refresh = () => view && showNear(view.centre);

nearer.addEventListener("click", () => turn(nearer, -pageSize));
farther.addEventListener("click", () => turn(farther, pageSize));
radiusMenu.addEventListener("change", refresh);
find("refresh", HTMLElement).addEventListener("click", refresh);
watchUser(refresh);
