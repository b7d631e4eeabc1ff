// @ts-check
// The API key, which is kept until the tab closes.

import { openDialog } from "./dialog.js";
import { html } from "./dom.js";
import { recall, remember } from "./storage.js";

let key = recall("key");
/** @type {Promise<boolean> | undefined} */
let asking;

/** For the page's header. It is hidden while no key is held. */
export const forgetButton = html("button", { id: "forget-key", class: "end", type: "button", hidden: !key, click: forget }, "Forget key");

/** @returns {string} */
export function heldKey() {
  return key;
}

/**
 * Drops the key that was refused, and asks for another. Calls that overlap share one prompt.
 * @param {string} refusal what the server said of the last key, if there was one
 * @returns {Promise<boolean>} whether one was given
 */
export function askForKey(refusal) {
  if (asking) return asking;
  keep("");
  // The pattern admits only what a header can carry.
  const input = html("input", { name: "key", type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "current-password" });
  asking = openDialog({
    title: "Enter your API key",
    body: [
      html("p", { class: "problem", role: "status" }, refusal),
      html("label", {}, "API key", input),
      html("p", { class: "quiet" }, "It is kept until you close this tab. Whoever runs the service makes one with ", html("code", {}, "key add"), "."),
    ],
    action: html("button", { class: "primary" }, "Continue"),
    submit: () => keep(input.value.trim()),
  }).finally(() => { asking = undefined; });
  return asking;
}

/**
 * @param {string} given
 * @returns {void}
 */
function keep(given) {
  key = given;
  forgetButton.hidden = !key;
  remember("key", key);
}

/** @returns {void} */
function forget() {
  keep("");
  location.reload(); // which also clears what the key was shown
}
