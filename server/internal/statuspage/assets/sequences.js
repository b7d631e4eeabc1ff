// @ts-check
// The sequences: how full each is, and how fast it fills.

import { element, show } from "./dom.js";
import { explore } from "./explorer.js";
import { Meter } from "./rate.js";

/**
 * @typedef {import("./snowflake.js").Layout} Layout
 * @typedef {{name: string, layout: Layout}} NamedLayout
 * @typedef {{next?: string, granted: string, remaining: string, reset: string, rewound: boolean}} Counter
 * @typedef {{layout: Layout, workers: number, workersInUse: number, end: string}} Snowflake
 * @typedef {{name: string, kind: string, used: number, counter?: Counter, snowflake?: Snowflake}} Row
 * @typedef {{nowMs: string, total: number, matched: number, rows: Row[], presets: NamedLayout[], layouts: NamedLayout[]}} Listing
 */

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const powerOfTen = new Intl.NumberFormat("en", { notation: "scientific", maximumSignificantDigits: 3 });
const relative = new Intl.RelativeTimeFormat("en");
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const secondsIn = [["year", 31_557_600], ["day", 86_400], ["hour", 3600], ["minute", 60]];

/** @type {Map<string, Meter>} only for the rows that are shown */
let meters = new Map();

/**
 * @param {Listing} listing
 * @returns {void}
 */
export function showSequences({ nowMs, total, matched, rows }) {
  const before = meters;
  meters = new Map();
  const items = [];
  for (const row of rows) {
    const item = element("li", "", figure(element("strong", "", row.name), row.kind));
    item.dataset.name = row.name;
    if (row.snowflake) item.append(...snowflakeCells(row, row.snowflake));
    if (row.counter) {
      const meter = before.get(row.name) ?? new Meter();
      meters.set(row.name, meter);
      item.append(...counterCells(row, row.counter, meter, Number(nowMs)));
    }
    items.push(item);
  }
  show("sequences", ...items);
  const shown = rows.length < matched ? `${rows.length} of ${whole.format(matched)}` : `${matched}`;
  show("count", matched < total ? `${shown} found among ${whole.format(total)}` : shown);
  show("empty", total > 0 ? "No sequence has that in its name." : "No sequences to show. Make one with allot sequence create NAME.").hidden = matched > 0;
}

/**
 * @param {Row} row
 * @param {Counter} counter
 * @param {Meter} meter
 * @param {number} nowMs
 * @returns {HTMLElement[]}
 */
function counterCells(row, counter, meter, nowMs) {
  const rate = meter.record(nowMs, counter);
  const remaining = Number(counter.remaining);
  const left = (remaining < 1e15 ? compact : powerOfTen).format(remaining).replace("E", "e");
  const next = counter.next ? element("span", "digits next", counter.next) : element("span", "pill bad", remaining ? "at its max" : "exhausted");
  const pace = rate === undefined ? "…" : `${compact.format(rate)} IDs/s`;
  return [
    usage(row.used, `${left} left`),
    figure(next, counter.rewound ? element("span", "pill bad", "rewound") : "next ID"),
    element("div", "pace", figure(element("span", "rate", pace), outlook(remaining, rate)), meter.sparkline()),
  ];
}

/**
 * @param {Row} row
 * @param {Snowflake} snowflake
 * @returns {HTMLElement[]}
 */
function snowflakeCells({ name, used }, { layout, workers, workersInUse, end }) {
  const open = element("button", "link", `${layout.timeBits} · ${layout.workerBits} · ${layout.sequenceBits} bits`);
  open.title = "Open in the explorer";
  open.dataset.layout = JSON.stringify(layout); // a new layout then makes a new button, with a new listener
  open.addEventListener("click", explore.bind(null, { name, layout }));
  return [
    usage(used, `lasts until ${end.slice(0, 10)}`),
    figure(open, "layout"),
    element("div", "pace", figure(`${whole.format(workersInUse)} of ${whole.format(workers)}`, "workers in use")),
  ];
}

/**
 * @param {Node | string} value
 * @param {Node | string} caption
 * @returns {HTMLElement}
 */
function figure(value, caption) {
  return element("div", "", value, element("span", "quiet", caption));
}

/**
 * @param {number} used from 0 to 1
 * @param {string} rest
 * @returns {HTMLElement}
 */
function usage(used, rest) {
  const fill = element("div", used >= 0.9 ? "bad" : used >= 0.75 ? "warn" : "");
  fill.style.width = used > 0 ? `max(${(used * 100).toFixed(1)}%, 3px)` : "0";
  // Rounding down keeps 100% for a sequence that has nothing left.
  const percent = used > 0 && used < 0.001 ? "under 0.1" : Math.floor(used * 1000) / 10;
  return figure(element("div", "bar", fill), `${percent}% used · ${rest}`);
}

/**
 * @param {number} remaining
 * @param {number | undefined} rate
 * @returns {string}
 */
function outlook(remaining, rate) {
  if (rate === undefined) return "measuring";
  if (rate === 0 || remaining === 0) return "idle";
  const seconds = remaining / rate;
  if (seconds > 100 * secondsIn[0][1]) return "lasts 100+ years";
  for (const [unit, length] of secondsIn) {
    if (seconds >= length) return `ends ${relative.format(Math.floor(seconds / length), unit)}`;
  }
  return "ends in seconds";
}
