// @ts-check
// The chosen place, and the button that checks in there.

import { find, html, show } from "./dom.js";
import { onSubmit } from "./form.js";
import { loader } from "./loader.js";
import { showNear } from "./near.js";
import { getPlace } from "./routes.js";
import { checkInAt } from "./you.js";

/** @typedef {import("./routes.js").Place} Place */

const load = loader("place-problem");
/** @type {Place | undefined} */
let chosen;

/** @type {(place: Place) => string} */
export const facts = ({ category, lat, lon }) => `${category} · ${lat}, ${lon}`;

/**
 * @param {string} id of the place, or empty for none
 * @returns {Promise<void>}
 */
export function showPlace(id) {
  find("hint", HTMLElement).hidden = id !== "";
  find("chosen", HTMLElement).hidden = true;
  return load(async () => (id ? getPlace(id) : undefined), (place) => {
    chosen = place;
    document.title = place ? `${place.name} · Here Now` : "Here Now";
    if (!place) return;
    find("chosen", HTMLElement).hidden = false;
    show("place-name", html("bdi", {}, place.name)).focus();
    show("place-facts", facts(place));
    show("place-description", place.description || undefined);
    show("check-in-problem");
    showNear(place);
  });
}

onSubmit(find("check-in", HTMLFormElement), async () => chosen && checkInAt(chosen));
