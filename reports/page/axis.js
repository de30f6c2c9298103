// The time axis that the timeline and the charts share.
import { formatNumber, svg } from "./dom.js";

/**
 * @typedef {import("./model.js").Model} Model
 * @typedef {{width: number, left: number, right: number, ticks: number[],
 *   x: (time: number) => number}} Axis
 */

export const AXIS_HEIGHT = 20;

/**
 * Round numbers from 0 to at most `highest`, about `count` of them.
 * @param {number} highest above 0
 * @param {number} count
 */
export function roundTicks(highest, count) {
  const magnitude = 10 ** Math.floor(Math.log10(highest / count));
  const steps = [1, 2, 5].map((factor) => factor * magnitude);
  const step = steps.find((candidate) => candidate * count >= highest) ?? 10 * magnitude;
  return Array.from({ length: Math.floor(highest / step + 1e-9) + 1 }, (_, index) => index * step);
}

/**
 * @param {number} duration
 * @param {number} width in pixels
 * @returns {Axis}
 */
export function timeAxis(duration, width) {
  const left = Math.min(140, width * 0.25);
  const right = width - 20;
  return {
    width,
    left,
    right,
    ticks: roundTicks(duration, Math.max(3, (right - left) / 80)),
    x: (time) => left + (Math.min(time, duration) / duration) * (right - left),
  };
}

/**
 * @param {Axis} axis
 * @param {number} y of the baseline
 */
export function axisLabels(axis, y) {
  return axis.ticks.map((time) =>
    svg("text", { x: axis.x(time), y, class: "tick middle" }, `${formatNumber(time)} s`));
}

/**
 * A picture on the axis: grid lines behind the parts, and the starts of phases and the violations
 * across them.
 * @param {Model} model
 * @param {Axis} axis
 * @param {{label: string, top: number, bottom: number}} frame
 * @param {Element[]} parts
 */
export function timePicture(model, axis, { label, top, bottom }, parts) {
  /** @type {(time: number, style: string) => Element} */
  const rule = (time, style) =>
    svg("line", { x1: axis.x(time), x2: axis.x(time), y1: top, y2: bottom, class: style });
  const picture = svg("svg",
    { width: axis.width, height: bottom + AXIS_HEIGHT, role: "img", "aria-label": label },
    ...axis.ticks.map((time) => rule(time, "grid")),
    ...model.phases.map((phase) => rule(phase.start, "phase-rule")),
    ...axisLabels(axis, bottom + 14));
  for (const part of parts) picture.append(part);
  picture.append(...model.violations.map((violation) => rule(violation.time, "violation-rule")));
  return picture;
}
