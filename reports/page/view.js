// What the reader is looking at. It is kept in the address, so that a link leads to the same view.
import { clamp } from "./lists.js";
import { partitionKey } from "./model.js";

/**
 * @typedef {import("./model.js").Model} Model
 * @typedef {{from: number, to: number, cursor: number, partition: string, search: string,
 *   line: string}} Sight `line` is a "FILE:LINE" of the scenario, or ""
 * @typedef {keyof Sight | "width"} Aspect
 */

const SHORTEST_RANGE = 0.001;
const STOP_SECONDS = 30; // The partitions of one stop finish about this close together.
const ADDRESS_DELAY_MS = 200; // Browsers limit how often the address may change.

/**
 * The first violation, or else the first stop of a mirror, or else the end.
 * @param {Model} model
 * @returns {Sight}
 */
function firstSight({ duration, violations, entries, partitions, recording }) {
  const stops = entries.filter(({ type, fields }) =>
    type === "mirror_state" && fields.to === "STOPPED");
  const stop = stops.filter(({ time, fields }) =>
    fields.mirror === stops[0].fields.mirror && time < stops[0].time + STOP_SECONDS).pop();
  const cursor = violations[0]?.time ?? stop?.time ?? duration;
  const subject = recording.cases.find(({ topic }) => topic);
  // A run goes on after a violation, often for minutes in which nothing happens.
  const isEarly = violations.length > 0 && cursor > 0 && cursor < duration / 3;
  return {
    from: 0,
    to: isEarly ? cursor * 1.25 : duration,
    cursor,
    partition: subject?.topic ? partitionKey(subject.cluster, subject.topic, subject.partition)
      : [...partitions.values()].find(({ decisions }) => decisions.size > 0)?.key ?? "",
    search: "",
    line: "",
  };
}

export class View {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.sight = firstSight(model);
    /** @type {{aspects: Aspect[], draw: () => void}[]} */
    this.watchers = [];
    this.addressTimer = 0;
  }

  get partition() {
    return this.model.partitions.get(this.sight.partition);
  }

  /**
   * Calls `draw` whenever one of the aspects changes. All are drawn at the first redraw().
   * @param {Aspect[]} aspects
   * @param {() => void} draw
   */
  watch(aspects, draw) {
    this.watchers.push({ aspects, draw });
  }

  /** @param {string[]} [changed] by default, everything */
  redraw(changed) {
    for (const { aspects, draw } of this.watchers) {
      if (!changed || aspects.some((aspect) => changed.includes(aspect))) draw();
    }
  }

  /** @param {Partial<Sight>} change */
  set(change) {
    const { duration } = this.model;
    const before = this.sight;
    // A chosen line gives way to the line of a new cursor.
    const next = { ...before, ...("cursor" in change ? { line: "" } : {}), ...change };
    if ("from" in change || "to" in change) {
      const span = clamp(next.to - next.from, SHORTEST_RANGE, duration);
      next.from = clamp(next.from, 0, duration - span);
      next.to = next.from + span;
    }
    next.cursor = clamp(Math.round(next.cursor * 1e6) / 1e6, 0, duration);
    this.sight = next;
    const aspects = /** @type {(keyof Sight)[]} */ (Object.keys(next));
    this.redraw(aspects.filter((aspect) => next[aspect] !== before[aspect]));
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => this.writeAddress(), ADDRESS_DELAY_MS);
  }

  /**
   * Moves the cursor, and the range with it if the cursor would leave it.
   * @param {number} time
   * @param {Partial<Sight>} more
   */
  goTo(time, more = {}) {
    const { from, to } = this.sight;
    const shift = time < from || time > to ? time - (from + to) / 2 : 0;
    this.set({ cursor: time, ...(shift ? { from: from + shift, to: to + shift } : {}), ...more });
  }

  /**
   * @param {number} factor above 1 zooms in
   * @param {number} around the time that stays in its place
   */
  zoom(factor, around = clamp(this.sight.cursor, this.sight.from, this.sight.to)) {
    const { from, to } = this.sight;
    const shrink = Math.max(1 / factor, SHORTEST_RANGE / (to - from));
    this.set({ from: around - (around - from) * shrink, to: around + (to - around) * shrink });
  }

  /** @param {number} share of the range's width */
  pan(share) {
    const { from, to } = this.sight;
    this.set({ from: from + (to - from) * share, to: to + (to - from) * share });
  }

  writeAddress() {
    const pairs = Object.entries(this.sight).filter(([, value]) => value !== "")
      .map(([name, value]) => [name, typeof value === "number" ? value.toFixed(6) : value]);
    history.replaceState(null, "", `#${new URLSearchParams(pairs)}`);
  }

  /** Takes what is sound in the address, and returns that. */
  readAddress() {
    const address = new URLSearchParams(location.hash.slice(1));
    /** @type {Partial<Sight>} */
    const change = {};
    for (const name of /** @type {const} */ (["from", "to", "cursor"])) {
      const value = parseFloat(address.get(name) ?? "");
      if (Number.isFinite(value)) change[name] = value;
    }
    for (const name of /** @type {const} */ (["partition", "search", "line"])) {
      if (address.has(name)) change[name] = address.get(name) ?? "";
    }
    if (!this.model.partitions.has(change.partition ?? "")) delete change.partition;
    if (change.cursor !== undefined) this.goTo(change.cursor, change);
    else if (Object.keys(change).length > 0) this.set(change);
    return change;
  }
}
