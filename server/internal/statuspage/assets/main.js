// @ts-check
// Polls the node, and hands the answers to the parts of the page.

import { showCluster, showHealth } from "./cluster.js";
import { find, show } from "./dom.js";
import { offerLayouts } from "./explorer.js";
import { showSequences } from "./sequences.js";

const patienceMs = 15_000;
// Not the document's URL, which may hold a password, and then fetch refuses it.
const base = location.origin + location.pathname;
const search = find("search", HTMLInputElement);
const order = find("order", HTMLSelectElement);

/** @type {Map<string, string>} why each route failed, if it did the last time */
const failures = new Map();
// Once the token is refused, each further request would open a prompt for a password.
let refused = false;

/**
 * @param {string} path
 * @returns {Promise<unknown>}
 */
async function get(path) {
  let reply;
  try {
    reply = await fetch(new URL(path, base), { signal: AbortSignal.timeout(patienceMs) });
  } catch {
    throw new Error("This node does not answer; try another member's address.");
  }
  refused ||= reply.status === 401;
  if (!reply.ok) throw new Error(`This node answers with status ${reply.status}.`);
  return reply.json();
}

/** @returns {void} */
function showFailures() {
  const [failure] = failures.values();
  const reason = refused ? "The token is no longer accepted; reload to give another." : failure;
  show("offline", reason ? `${reason} What is shown is out of date.` : "").hidden = !reason;
  document.body.classList.toggle("stale", Boolean(reason));
  if (reason) showHealth("No contact", "bad");
}

/**
 * Keeps a part of the page current while the tab is in view.
 * @template T
 * @param {string} route
 * @param {number} pauseMs
 * @param {(answer: T) => void} render
 * @param {() => Record<string, string>} [parameters]
 * @returns {() => Promise<void>} refreshes at once
 */
function poll(route, pauseMs, render, parameters) {
  let timer = 0;
  let busy = false;
  /** @returns {string} */
  const path = () => `${route}?${new URLSearchParams(parameters?.())}`;
  /** @returns {Promise<void>} */
  const refresh = async () => {
    if (busy || refused || document.hidden) return;
    busy = true;
    clearTimeout(timer);
    const asked = path();
    try {
      render(/** @type {T} */ (await get(asked)));
      failures.delete(route);
    } catch (error) {
      failures.set(route, error instanceof Error ? error.message : String(error));
    }
    showFailures();
    busy = false;
    timer = window.setTimeout(refresh, asked === path() ? pauseMs : 0);
  };
  document.addEventListener("visibilitychange", refresh);
  refresh();
  return refresh;
}

/** @returns {Record<string, string>} */
function sought() {
  return { search: search.value, order: order.value };
}

/**
 * @param {import("./sequences.js").Listing} listing
 * @returns {void}
 */
function showListing(listing) {
  showSequences(listing);
  offerLayouts(listing);
}

poll("status/cluster", 2000, showCluster);
const refreshSequences = poll("status/sequences", 1000, showListing, sought);
search.addEventListener("input", refreshSequences);
order.addEventListener("change", refreshSequences);
