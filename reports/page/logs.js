// Each replica's log at a time, from the changes that log_history.c recorded.

/**
 * A strand is a run of batches that one node wrote first, in one epoch.
 * @typedef {{topic: string, partition: number, strands: [number, number][],
 *   replicas: [number, number[], number[]][]}} Family
 *   A strand is an epoch and a node's index. A replica is a node's index, the changes of its log
 *   and those of its high watermark. A change is three numbers: the microseconds since the one
 *   before, a kind, and its offset less that of the one before.
 * @typedef {{strand: number, from: number, to: number}} LogRange
 * @typedef {{ranges: LogRange[], start: number, end: number, watermark: number | null,
 *   cuts: {time: number, from: number, to: number}[]}} Log
 */

const [LOG_GREW, LOG_CUT, LOG_START_MOVED] = [-1, -2, -3];

/**
 * @param {number[]} numbers
 * @param {number} until
 */
function* changesOf(numbers, until) {
  for (let index = 0, micros = 0, offset = 0; index < numbers.length; index += 3) {
    micros += numbers[index];
    offset += numbers[index + 2];
    if (micros > Math.round(until * 1e6)) return;
    yield { time: micros / 1e6, kind: numbers[index + 1], offset };
  }
}

/**
 * A log that loses several segments is cut once for each, all at one time.
 * @param {Log} log
 * @param {number} time
 * @param {number} offset
 */
function cutLog(log, time, offset) {
  const latest = log.cuts[log.cuts.length - 1];
  if (latest?.time === time) latest.from = offset;
  else log.cuts.push({ time, from: offset, to: log.end });
  log.ranges = log.ranges.filter(({ from }) => from < offset)
    .map((range) => ({ ...range, to: Math.min(range.to, offset) }));
  log.end = offset;
}

/**
 * @param {Family["replicas"][number]} replica
 * @param {number} until
 */
export function logAt([, changes, watermarks], until) {
  /** @type {Log} */
  const log = { ranges: [], start: 0, end: 0, watermark: null, cuts: [] };
  for (const { time, kind, offset } of changesOf(changes, until)) {
    if (kind === LOG_GREW) log.end = log.ranges[log.ranges.length - 1].to = offset;
    else if (kind === LOG_CUT) cutLog(log, time, offset);
    else if (kind === LOG_START_MOVED) log.start = offset;
    else log.ranges.push({ strand: kind, from: offset, to: offset });
  }
  for (const { offset } of changesOf(watermarks, until)) log.watermark = offset;
  return log;
}

/**
 * The first offset at which both logs hold a batch, and not the same. Null if there is none.
 * @param {Log} one
 * @param {Log} other
 */
export function divergence(one, other) {
  for (let i = 0, j = 0; i < one.ranges.length && j < other.ranges.length;) {
    const [a, b] = [one.ranges[i], other.ranges[j]];
    const from = Math.max(a.from, b.from, one.start, other.start);
    if (from < Math.min(a.to, b.to) && a.strand !== b.strand) return from;
    if (a.to <= b.to) i++;
    else j++;
  }
  return null;
}
