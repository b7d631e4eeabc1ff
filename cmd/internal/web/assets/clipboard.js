// @ts-check
// A button that copies.

import { html } from "./dom.js";

const noticeMs = 2000;

/**
 * @param {string} text
 * @returns {HTMLButtonElement}
 */
export function copyButton(text) {
  let timer = 0;
  const button = html("button", { class: "copy", type: "button", title: `Copy ${text}`, "aria-live": "polite" }, "Copy");
  button.addEventListener("click", async () => {
    const copied = await copy(text, button);
    button.textContent = copied ? "Copied" : "Copying is blocked";
    button.className = copied ? "copy good" : "copy bad";
    clearTimeout(timer);
    timer = window.setTimeout(() => Object.assign(button, { textContent: "Copy", className: "copy" }), noticeMs);
  });
  return button;
}

/**
 * @param {string} text
 * @param {HTMLElement} button
 * @returns {Promise<boolean>}
 */
async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch { // a page on plain HTTP has no navigator.clipboard
    const holder = html("textarea", { class: "offscreen", readonly: true }, text);
    button.after(holder); // all that is outside an open dialog is inert
    holder.select();
    const copied = document.execCommand("copy");
    holder.remove();
    button.focus();
    return copied;
  }
}
