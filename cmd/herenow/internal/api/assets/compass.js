// @ts-check
// Directions and distances on the globe, and their names.

/** @typedef {import("./routes.js").Point} Point */

export const radiansPerDegree = Math.PI / 180;
const winds = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"];

/**
 * The great circle's course as it sets out, in degrees clockwise from north. A pole has no
 * north, and there it is the course of one who stands just off it, on its own longitude.
 * @param {Point} from
 * @param {Point} to
 * @returns {number}
 */
export function bearing(from, to) {
  const [here, there, apart] = [from.lat, to.lat, to.lon - from.lon].map((degrees) => degrees * radiansPerDegree);
  const east = Math.cos(there) * Math.sin(apart);
  const north = Math.cos(here) * Math.sin(there) - Math.sin(here) * Math.cos(there) * Math.cos(apart);
  return (Math.atan2(east, north) / radiansPerDegree + 360) % 360;
}

/**
 * @param {Point} from
 * @param {number} course
 * @returns {string} such as NE, or from a pole the meridian that leads that way
 */
export function courseName({ lat, lon }, course) {
  if (Math.abs(lat) < 90) return winds[Math.round(course / 45) % winds.length];
  const meridian = (Math.round(lat < 0 ? lon + course : lon + 180 - course) + 540) % 360 - 180;
  return `${Math.abs(meridian)}°${meridian % 180 === 0 ? "" : meridian < 0 ? "W" : "E"}`;
}

/**
 * @param {number} metres
 * @returns {string}
 */
export function length(metres) {
  if (metres < 999.5) return `${Math.round(metres)} m`;
  return `${(metres / 1000).toLocaleString("en", { maximumFractionDigits: metres < 100_000 ? 2 : 0 })} km`;
}
