// @ts-check
// The fields of a link, for shortening and for editing. Each has the name that the API gives it.

import { html } from "./dom.js";

/** @typedef {import("./links.js").Settings} Settings */

/** For a field that holds no prose. */
export const verbatim = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/**
 * @param {Partial<Settings>} settings
 * @returns {HTMLElement[]} title, expiry and redirect
 */
export function optionFields({ title = "", expiresAt, redirect }) {
  return [
    html("label", {}, "Title", html("input", { name: "title", value: title, autocomplete: "off" })),
    html("label", {}, "Expires (your time)", html("input", { name: "expiresAt", type: "datetime-local", max: "9999-12-30T23:59", value: expiresAt ? localMinute(expiresAt) : "" })),
    html("label", {}, "Redirect", html("select", { name: "redirect" },
      html("option", { value: 302 }, "302: counts every click"),
      html("option", { value: 301, selected: redirect === 301 }, "301: browsers keep it"))),
  ];
}

/**
 * @param {HTMLFormElement} form
 * @returns {Settings}
 */
export function readSettings(form) {
  const expiry = readText(form, "expiresAt");
  return {
    longUrl: withScheme(readText(form, "longUrl")),
    title: readText(form, "title"),
    redirect: Number(readText(form, "redirect")),
    expiresAt: expiry ? new Date(expiry).toISOString() : null,
  };
}

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 * @returns {string}
 */
export function readText(form, name) {
  return String(new FormData(form).get(name) ?? "").trim();
}

/**
 * People type example.com/page. Anything else is for the server to judge.
 * @param {string} typed
 * @returns {string}
 */
function withScheme(typed) {
  return /^[^\s:/?#@]+\.[^\s:/?#@]+(:\d+)?([/?#]|$)/.test(typed) ? `https://${typed}` : typed;
}

/**
 * @param {string} time
 * @returns {string} as a datetime-local field wants it
 */
function localMinute(time) {
  const at = new Date(time);
  return new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
