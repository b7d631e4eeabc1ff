// @ts-check
// Counts, drawn as cards.

import { html, svg } from "./dom.js";

/** @typedef {[label: string, count: number]} Point */

const whole = new Intl.NumberFormat("en");
const percent = new Intl.NumberFormat("en", { style: "percent" });

/**
 * @param {string} id
 * @param {string} title
 * @param {number} count
 * @returns {HTMLElement}
 */
export function total(id, title, count) {
  return html("div", { id, class: "card padded total" }, html("h3", { class: "quiet" }, title), html("strong", {}, whole.format(count)));
}

/**
 * A column for each point. The pointer or the arrow keys pick the one that is read out,
 * which is at first the highest.
 * @param {string} id
 * @param {string} title
 * @param {Point[]} points
 * @returns {HTMLElement}
 */
export function columns(id, title, points) {
  const counts = points.map(([, count]) => count);
  const peak = Math.max(...counts);
  const last = points.length - 1;
  const readout = html("span", { class: "quiet end readout", "aria-hidden": "true" });
  const cursor = svg("rect", { class: "cursor", width: 1, height: 100 });
  const bars = counts.map((count, i) => {
    const height = Math.max(100 * count / peak, 1.5); // a single click stays visible
    return count > 0 && svg("rect", { x: i + 0.1, y: 100 - height, width: 0.8, height });
  });
  const plot = svg("svg", {
    viewBox: `0 0 ${points.length} 100`, preserveAspectRatio: "none",
    tabindex: 0, role: "slider", "aria-label": title, "aria-valuemin": 0, "aria-valuemax": last,
    pointermove: follow, pointerdown: follow, keydown: step,
  }, cursor, ...bars);
  let picked = 0;

  /** @param {number} index */
  function pick(index) {
    picked = Math.min(Math.max(index, 0), last);
    const [label, count] = points[picked];
    readout.textContent = `${label}: ${whole.format(count)} ${count === 1 ? "click" : "clicks"}`;
    cursor.setAttribute("x", String(picked));
    plot.setAttribute("aria-valuenow", String(picked));
    plot.setAttribute("aria-valuetext", readout.textContent);
  }

  /** @param {PointerEvent} event */
  function follow({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    pick(Math.floor((clientX - left) / width * points.length));
  }

  /** @param {KeyboardEvent} event */
  function step(event) {
    const index = { ArrowLeft: picked - 1, ArrowRight: picked + 1, Home: 0, End: last }[event.key];
    if (index === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    pick(index);
  }

  pick(counts.lastIndexOf(peak));
  const axis = html("div", { class: "axis quiet" }, ...[0, Math.round(last / 2), last].map((i) => html("span", {}, points[i][0])));
  return html("div", { id, class: "card padded wide columns" }, html("div", { class: "heading" }, html("h3", {}, title), readout), plot, axis);
}

/**
 * The points from the largest down, each with its share.
 * @param {string} id
 * @param {string} title
 * @param {Point[]} points
 * @returns {HTMLElement}
 */
export function ranking(id, title, points) {
  const sum = points.reduce((soFar, [, count]) => soFar + count, 0);
  const rows = [...points].sort((a, b) => b[1] - a[1]).map(([label, count]) => {
    const row = html("li", {},
      html("bdi", { class: "clipped", title: label }, label),
      html("strong", { class: "end" }, whole.format(count)),
      html("span", { class: "quiet" }, count / sum < 0.01 ? "<1%" : percent.format(count / sum)));
    row.style.setProperty("--share", `${100 * count / sum}%`);
    return row;
  });
  return html("div", { id, class: "card padded wide ranking" }, html("h3", { class: "heading" }, title), html("ol", {}, ...rows));
}
