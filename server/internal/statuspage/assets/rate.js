// @ts-check
// Turns successive counts of granted IDs into rates.

const windowMs = 30_000;
const svg = "http://www.w3.org/2000/svg";

/** The recent past of one sequence. */
export class Meter {
  /** @type {{atMs: number, granted: bigint, perSecond: number}[]} */
  #samples = [];
  #reset = "";

  /**
   * @param {number} atMs
   * @param {{granted: string, reset: string}} counter
   * @returns {number | undefined} IDs a second, once there are two samples
   */
  record(atMs, counter) {
    const samples = this.#samples;
    if (counter.reset !== this.#reset || atMs < (samples.at(-1)?.atMs ?? 0)) samples.length = 0;
    this.#reset = counter.reset;
    while (samples.length > 0 && samples[0].atMs < atMs - windowMs) samples.shift();

    const granted = BigInt(counter.granted);
    const oldest = samples[0] ?? { atMs, granted };
    const seconds = (atMs - oldest.atMs) / 1000;
    // A dense sequence's count falls when IDs are given back.
    const perSecond = seconds > 0 ? Math.max(Number(granted - oldest.granted), 0) / seconds : undefined;
    samples.push({ atMs, granted, perSecond: perSecond ?? NaN });
    return perSecond;
  }

  /** @returns {SVGElement} the rate's course, from left to right */
  sparkline() {
    const rates = [];
    for (const { perSecond } of this.#samples) {
      if (!Number.isNaN(perSecond)) rates.push(perSecond);
    }
    const peak = Math.max(0, ...rates);
    const points = [];
    for (const [i, rate] of rates.entries()) {
      if (peak > 0) points.push(`${i},${(1 - rate / peak).toFixed(3)}`);
    }
    const line = document.createElementNS(svg, "polyline");
    line.setAttribute("points", points.join(" "));
    const chart = document.createElementNS(svg, "svg");
    chart.setAttribute("viewBox", `0 0 ${Math.max(points.length - 1, 1)} 1`);
    chart.setAttribute("preserveAspectRatio", "none");
    chart.setAttribute("aria-hidden", "true");
    chart.append(line);
    return chart;
  }
}
