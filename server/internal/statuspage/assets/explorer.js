// @ts-check
// The Snowflake explorer. The text of the ID is its state: all else is drawn from it.

import { element, find, show } from "./dom.js";
import { fieldsOf, lastID, read, tickAt, timeOf, write } from "./snowflake.js";

/**
 * @typedef {import("./snowflake.js").Field} Field
 * @typedef {import("./snowflake.js").Layout} Layout
 * @typedef {import("./sequences.js").NamedLayout} NamedLayout
 * @typedef {{presets: NamedLayout[], layouts: NamedLayout[]}} Offer
 */

const section = find("explorer", HTMLElement);
const input = find("id", HTMLInputElement);
const menu = find("layout", HTMLSelectElement);

/** @type {Offer} */
let offer = { presets: [], layouts: [] };
/** @type {Map<string, Layout>} by the value of its option */
const choices = new Map();
/** @type {NamedLayout | undefined} opened from its row, and perhaps not among those offered */
let opened;

/**
 * @param {Offer} latest
 * @returns {void}
 */
export function offerLayouts(latest) {
  offer = latest;
  const chosen = menu.value;
  choices.clear();
  show("layout", group("Presets", "preset", offer.presets), group("This cluster", "sequence", opened ? [...offer.layouts, opened] : offer.layouts));
  menu.value = choices.has(chosen) ? chosen : "preset:default";
  if (section.hidden) setToNow();
  else draw();
  section.hidden = false;
}

/**
 * Opens the explorer on a sequence's layout.
 * @param {NamedLayout} sequence
 * @returns {void}
 */
export function explore(sequence) {
  opened = sequence;
  offerLayouts(offer);
  menu.value = `sequence:${sequence.name}`;
  setToNow();
  section.scrollIntoView();
}

/**
 * @param {string} label
 * @param {string} prefix keeps a sequence apart from the preset of the same name
 * @param {NamedLayout[]} layouts
 * @returns {HTMLElement}
 */
function group(label, prefix, layouts) {
  const options = element("optgroup", "");
  options.setAttribute("label", label);
  options.hidden = layouts.length === 0;
  for (const { name, layout } of layouts) {
    const value = `${prefix}:${name}`;
    if (choices.has(value)) continue;
    choices.set(value, layout);
    options.append(new Option(name, value));
  }
  return options;
}

/** @returns {Layout} */
function chosenLayout() {
  return /** @type {Layout} */ (choices.get(menu.value));
}

/** @returns {bigint | string} the ID, or why the text is none */
function typedID() {
  const digits = input.value.replace(/[\s,_"']/g, "");
  if (digits === "") return "Paste an ID, or press Now.";
  if (!/^\d+$/.test(digits)) return "An ID is a whole number, in decimal digits, with no sign.";
  const last = lastID(chosenLayout());
  return BigInt(digits) > last ? `Too large for this layout, whose last ID is ${last}.` : BigInt(digits);
}

/** @returns {void} */
function draw() {
  const layout = chosenLayout();
  const fields = fieldsOf(layout);
  const [time, , sequence] = fields;
  show("layout-facts", `Ticks of ${layout.tickMs} ms from ${timeOf(layout, 0n).slice(0, 10)} until ${timeOf(layout, time.max + 1n).slice(0, 10)}, ` +
    `with ${(sequence.max + 1n).toLocaleString("en")} IDs a tick for each worker.`);

  const id = typedID();
  const valid = typeof id === "bigint";
  input.setAttribute("aria-invalid", String(!valid));
  show("id-error", valid ? "" : id).hidden = valid;
  find("decoded", HTMLElement).hidden = !valid;
  if (!valid) return;

  const owners = Array(64).fill("spare");
  for (const field of fields) {
    const value = read(id, field);
    const text = field === time ? timeOf(layout, value) : String(value);
    show(field.name, text);
    show(`${field.name}-bits`, `${field.bits} bits`);
    const slider = find(`${field.name}-slider`, HTMLInputElement);
    slider.max = String(field.max);
    slider.value = String(value);
    slider.setAttribute("aria-valuetext", text);
    owners.fill(field.name, 64 - Number(field.shift) - field.bits, 64 - Number(field.shift));
  }
  const cells = [];
  for (const [i, digit] of [...id.toString(2).padStart(64, "0")].entries()) {
    cells.push(element("span", digit === "1" ? `${owners[i]} set` : owners[i], digit));
  }
  show("bits", ...cells);
}

/**
 * Changes one field, and leaves the ID's other bits as they are.
 * @param {Field} field
 * @param {bigint} value
 * @returns {void}
 */
function set(field, value) {
  const id = typedID();
  input.value = String(write(typeof id === "bigint" ? id : 0n, field, value));
  draw();
}

/** @returns {void} */
function setToNow() {
  set(fieldsOf(chosenLayout())[0], tickAt(chosenLayout(), Date.now()));
}

/**
 * @param {Event} event
 * @returns {void}
 */
function slide({ target }) {
  if (!(target instanceof HTMLInputElement)) return;
  for (const field of fieldsOf(chosenLayout())) {
    if (target.id === `${field.name}-slider`) set(field, BigInt(target.valueAsNumber));
  }
}

input.addEventListener("input", draw);
menu.addEventListener("change", draw);
find("now", HTMLButtonElement).addEventListener("click", setToNow);
find("fields", HTMLElement).addEventListener("input", slide);
