// @ts-check
// Modal dialogs. The browser holds the focus in them, and closes them on Escape.

import { html } from "./dom.js";
import { onSubmit } from "./form.js";

let opened = 0;

/**
 * Shows a form until it is dismissed, or until submit succeeds.
 * @param {object} content
 * @param {string} content.title
 * @param {import("./dom.js").Child[]} content.body
 * @param {HTMLElement} content.action the main button
 * @param {string} [content.dismiss] the label of the other one
 * @param {(form: HTMLFormElement) => unknown} [content.submit]
 * @returns {Promise<boolean>} whether it was submitted
 */
export function openDialog({ title, body, action, dismiss = "Cancel", submit }) {
  const id = `dialog-${++opened}`;
  const form = html("form", { class: "stack" },
    html("h2", { id }, title),
    ...body,
    html("p", { class: "problem", role: "alert" }),
    html("div", { class: "row end" }, html("button", { type: "button", click: () => dialog.close() }, dismiss), action));
  const dialog = html("dialog", { "aria-labelledby": id }, form);
  let work = Promise.resolve(false);
  onSubmit(form, async () => {
    const submitted = Promise.resolve(submit?.(form));
    work = submitted.then(() => true, () => false);
    await submitted;
    dialog.close();
  });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(work); // Escape does not call back a request that is on its way
  }));
}
