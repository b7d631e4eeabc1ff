// @ts-check
// Calls the service's API, and asks for a key when the service wants one.

import { askForKey, heldKey } from "./key.js";

const patienceMs = 30_000;
// Not the document's URL, which may hold a password, and then fetch refuses it.
const base = location.origin + location.pathname;

/** An error in the server's words. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{error?: string, field?: string}} body
   */
  constructor(status, { error, field = "" }) {
    super(error ?? `The service answers with status ${status}.`);
    this.status = status;
    this.field = field;
  }
}

/**
 * @param {string} method
 * @param {string} path relative to the page
 * @param {unknown} [body] is sent as JSON
 * @returns {Promise<Response>} only one that succeeded
 */
export async function call(method, path, body) {
  for (;;) {
    const key = heldKey();
    const reply = await send(method, path, body, key);
    if (reply.ok) return reply;
    const refusal = new Refusal(reply.status, await reply.json().catch(() => ({}))); // a proxy's page is no JSON
    if (reply.status !== 401) throw refusal;
    const replaced = heldKey() !== "" && heldKey() !== key;
    if (!replaced && !(await askForKey(key && refusal.message))) throw refusal;
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} body
 * @param {string} key
 * @returns {Promise<Response>}
 */
async function send(method, path, body, key) {
  const headers = new Headers();
  if (key) headers.set("X-Api-Key", key); // Authorization may be in use by a proxy
  if (body !== undefined) headers.set("Content-Type", "application/json");
  try {
    return await fetch(new URL(path, base), { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(patienceMs) });
  } catch {
    throw new Error("The service does not answer. Check your connection, and try again.");
  }
}
