// @ts-check
// Who is near, each at the true distance and bearing from the centre.

import { bearing, courseName, length, radiansPerDegree } from "./compass.js";
import { svg } from "./dom.js";

/**
 * @typedef {import("./routes.js").Point} Point
 * @typedef {import("./routes.js").Person} Person
 * @typedef {{x: number, y: number}} Spot
 * @typedef {Spot & {people: Person[]}} Crowd
 */

// In the units of the view box.
const rim = 180;
const margin = 30;
const markerRadius = 12;

const rings = [0.2, 0.4, 0.6, 0.8, 1];
const namesInTitle = 5;

/**
 * @param {Point} centre
 * @param {number} radius in metres
 * @param {import("./routes.js").Batch} found
 * @param {string | undefined} you the ID of the user whose marker stands out
 * @returns {SVGSVGElement}
 */
export function plot(centre, radius, { users, next }, you) {
  const edge = rim + margin;
  const crowds = gather(users, (person) => spotAt(bearing(centre, person), radius && rim * person.distance / radius));
  const cutShort = next ? users.at(-1) : undefined; // its crowd may go on in the next batch
  return svg("svg", { viewBox: `${-edge} ${-edge} ${2 * edge} ${2 * edge}`, role: "img", "aria-label": "The people of the list, by distance and direction" },
    svg("circle", { class: "disc", r: rim }),
    svg("path", { class: "grid", d: `M${-rim} 0H${rim}M0 ${-rim}V${rim}` }),
    ...(radius ? rings : []).flatMap((share) => [
      svg("circle", { class: "grid", r: rim * share }),
      svg("text", { class: "scale", y: -rim * share }, length(radius * share)),
    ]),
    ...[0, 90, 180, 270].map((course) => svg("text", { class: "point", ...spotAt(course, rim + margin / 2) }, courseName(centre, course))),
    ...crowds.map((crowd) => marker(crowd, cutShort, you)));
}

/**
 * @param {number} course
 * @param {number} reach
 * @returns {Spot}
 */
function spotAt(course, reach) {
  return { x: reach * Math.sin(course * radiansPerDegree), y: -reach * Math.cos(course * radiansPerDegree) };
}

/**
 * Markers that would hide each other's counts become one, at the nearest of their places.
 * @param {Person[]} people nearest first
 * @param {(person: Person) => Spot} spotOf
 * @returns {Crowd[]}
 */
function gather(people, spotOf) {
  /** @type {Crowd[]} */
  const crowds = [];
  for (const person of people) {
    const { x, y } = spotOf(person);
    const crowd = crowds.find((other) => Math.hypot(other.x - x, other.y - y) < 1.5 * markerRadius);
    if (crowd) crowd.people.push(person);
    else crowds.push({ x, y, people: [person] });
  }
  return crowds;
}

/**
 * @param {Crowd} crowd
 * @param {Person | undefined} cutShort
 * @param {string | undefined} you
 * @returns {SVGGElement}
 */
function marker({ x, y, people }, cutShort, you) {
  const count = `${people.length}${people.at(-1) === cutShort ? "+" : ""}`;
  const names = people.slice(0, namesInTitle).map(({ name }) => name).join(", ");
  return svg("g", { class: people.some(({ id }) => id === you) ? "marker good" : "marker", transform: `translate(${x} ${y})` },
    svg("title", {}, names, people.length > namesInTitle && ", …"),
    svg("circle", { r: count === "1" ? markerRadius / 2 : Math.max(markerRadius, 5 * count.length) }),
    count !== "1" && svg("text", {}, count));
}
