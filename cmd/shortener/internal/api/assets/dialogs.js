// @ts-check
// What a link's buttons open: its QR code, its editor, and the question before a delete.

import { openDialog } from "./dialog.js";
import { html } from "./dom.js";
import { messageOf } from "./form.js";
import { deleteLink, editLink, getQR } from "./links.js";
import { optionFields, readSettings, verbatim } from "./settings.js";

/**
 * @typedef {import("./links.js").Link} Link
 * @typedef {import("./links.js").Settings} Settings
 */

/**
 * @param {Link} link
 * @returns {Promise<void>}
 */
export async function openQR({ code, shortUrl }) {
  const figure = html("div", { class: "qr", "aria-live": "polite" }, "Drawing…");
  const download = html("a", { class: "button primary", download: `${code}.png`, hidden: true }, "Download PNG");
  const closed = openDialog({ title: "QR code", body: [figure], action: download, dismiss: "Close" });
  try {
    const picture = URL.createObjectURL(await getQR(code)); // an img cannot send the key
    figure.replaceChildren(html("img", { src: picture, alt: `The QR code of ${shortUrl}` }), html("code", {}, shortUrl));
    Object.assign(download, { href: picture, hidden: false });
    await closed;
    URL.revokeObjectURL(picture);
  } catch (error) {
    figure.replaceChildren(html("p", { class: "problem" }, messageOf(error)));
  }
}

/**
 * @param {Link} link
 * @returns {Promise<void>}
 */
export async function openEditor(link) {
  const target = html("input", { name: "longUrl", value: link.longUrl, inputmode: "url", required: true, ...verbatim });
  const place = document.activeElement?.closest("[id]");
  const closed = openDialog({
    title: `Edit ${link.code}`,
    body: [
      html("label", {}, "Long URL", target),
      ...optionFields(link),
      link.redirect === 301 && html("p", { class: "quiet" }, "A browser that has followed this 301 may go on to the old URL."),
    ],
    action: html("button", { class: "primary" }, "Save"),
    submit: (form) => editLink(link, difference(before, readSettings(form))),
  });
  const before = readSettings(/** @type {HTMLFormElement} */ (target.form));
  if (!(await closed)) return;
  // The button that had the focus has been drawn anew.
  const button = place?.querySelector(`[data-code="${link.code}"] [data-action=edit]`);
  if (button instanceof HTMLElement) button.focus();
}

/**
 * Only what was changed is sent: an expiry would lose its seconds, and a past one be refused.
 * @param {Record<string, unknown>} before
 * @param {Settings} after
 * @returns {Partial<Settings>}
 */
function difference(before, after) {
  return Object.fromEntries(Object.entries(after).filter(([name, value]) => value !== before[name]));
}

/**
 * @param {Link} link
 * @returns {Promise<void>}
 */
export async function confirmDelete(link) {
  const deleted = await openDialog({
    title: `Delete ${link.code}?`,
    body: [html("p", {}, html("code", {}, link.shortUrl), " will stop working, and its code can never be used again.")],
    action: html("button", { class: "primary bad" }, "Delete"),
    submit: () => deleteLink(link),
  });
  if (deleted) document.getElementById("listing-title")?.focus({ preventScroll: true });
}
