// @ts-check
// Fills a part of the page from the API.

import { html, show } from "./dom.js";
import { messageOf } from "./form.js";

/**
 * Returns a function that loads and draws. An answer that a later load has overtaken is dropped.
 * @param {string} alertID where a failure is shown, with a button to try again
 * @returns {<T>(get: () => Promise<T>, draw: (answer: T) => void) => Promise<void>}
 */
export function loader(alertID) {
  let latest = 0;
  return async function load(get, draw) {
    const turn = ++latest;
    show(alertID);
    try {
      const answer = await get();
      if (turn === latest) draw(answer);
    } catch (error) {
      if (turn !== latest) return;
      const retry = html("button", { class: "end", type: "button", click: () => load(get, draw) }, "Try again");
      show(alertID, html("div", { class: "problem row" }, messageOf(error), retry));
    }
  };
}
