// @ts-check
// The arithmetic of rangealloc.Layout, in BigInt: a Number is exact only up to 2^53.

/**
 * @typedef {{timeBits: number, workerBits: number, sequenceBits: number, tickMs: string, epochMs: string, workerLow?: boolean}} Layout
 * @typedef {{name: "time" | "worker" | "sequence", bits: number, shift: bigint, max: bigint}} Field
 */

// The end of the year 9999, beyond which RFC 3339 cannot go.
const lastMs = 253402300799999n;

/**
 * @param {Field["name"]} name
 * @param {number} bits
 * @param {number} shift
 * @returns {Field}
 */
function field(name, bits, shift) {
  return { name, bits, shift: BigInt(shift), max: (1n << BigInt(bits)) - 1n };
}

/**
 * @param {Layout} layout
 * @returns {[time: Field, worker: Field, sequence: Field]}
 */
export function fieldsOf({ timeBits, workerBits, sequenceBits, tickMs, epochMs, workerLow }) {
  const time = field("time", timeBits, workerBits + sequenceBits);
  const lastTick = (lastMs - BigInt(epochMs)) / BigInt(tickMs) - 1n;
  if (lastTick < time.max) time.max = lastTick;
  return [time, field("worker", workerBits, workerLow ? 0 : sequenceBits), field("sequence", sequenceBits, workerLow ? workerBits : 0)];
}

/**
 * @param {bigint} id
 * @param {Field} field
 * @returns {bigint}
 */
export function read(id, { bits, shift }) {
  return BigInt.asUintN(bits, id >> shift);
}

/**
 * @param {bigint} id
 * @param {Field} field
 * @param {bigint} value is brought within the field's range
 * @returns {bigint}
 */
export function write(id, field, value) {
  const within = value < 0n ? 0n : value > field.max ? field.max : value;
  return id + ((within - read(id, field)) << field.shift);
}

/**
 * @param {Layout} layout
 * @returns {bigint}
 */
export function lastID(layout) {
  const [time] = fieldsOf(layout);
  return ((time.max + 1n) << time.shift) - 1n;
}

/**
 * @param {Layout} layout
 * @param {bigint} tick
 * @returns {string} RFC 3339, in UTC
 */
export function timeOf(layout, tick) {
  return new Date(Number(BigInt(layout.epochMs) + tick * BigInt(layout.tickMs))).toISOString();
}

/**
 * @param {Layout} layout
 * @param {number} unixMs
 * @returns {bigint}
 */
export function tickAt(layout, unixMs) {
  return (BigInt(unixMs) - BigInt(layout.epochMs)) / BigInt(layout.tickMs);
}
