// @ts-check
// Finds a place by name, or adds one.

import { askForPlace } from "./dialogs.js";
import { find, html, show } from "./dom.js";
import { loader } from "./loader.js";
import { facts } from "./place.js";
import { findPlaces } from "./routes.js";

const sought = find("sought", HTMLInputElement);
const load = loader("find-problem");

/**
 * @param {string} id
 * @returns {void}
 */
function choose(id) {
  show("found");
  sought.value = "";
  location.hash = `/${id}`;
  find("place-name", HTMLElement).focus(); // the hash may have been this one already
}

find("find", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  show("found");
  load(() => findPlaces(sought.value.trim()), ({ places }) => {
    const rows = places.map((place) => html("li", {},
      html("a", { href: `#/${place.id}`, click: () => choose(place.id) }, html("bdi", {}, place.name), html("span", { class: "quiet" }, facts(place)))));
    show("found", ...rows, rows.length === 0 && html("li", { class: "empty" }, "No place has that name. You can add it."));
  });
});

find("add-place", HTMLElement).addEventListener("click", async () => {
  const place = await askForPlace(sought.value.trim());
  if (place) choose(place.id);
});
