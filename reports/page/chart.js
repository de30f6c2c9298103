// Line charts on the timeline's axis.
import { roundTicks, timePicture } from "./axis.js";
import { formatNumber, html, svg } from "./dom.js";

/**
 * @typedef {{label: string, values: (number | null)[]}} Line
 * @typedef {{title: string, meaning: string, unit: string, interval: number, lines: Line[],
 *   floor: number}} Chart `floor` is the least that the scale spans
 */

const CHART_TOP = 8;
const CHART_BOTTOM = 128;
const LINE_STYLES = 5;

/** @param {Line} line */
function peakOf(line) {
  return Math.max(0, ...line.values.map((value) => value ?? 0));
}

/** @param {number} index */
function lineClass(index) {
  return `line line-${index % LINE_STYLES}`;
}

/**
 * A null lifts the pen.
 * @param {Line} line
 * @param {(index: number) => number} x
 * @param {(value: number) => number} y
 */
function pathOf({ values }, x, y) {
  return values.map((value, index) => {
    if (value === null) return "";
    const command = index > 0 && values[index - 1] !== null ? "L" : "M";
    return `${command}${x(index).toFixed(1)} ${y(value).toFixed(1)}`;
  }).join("");
}

/** @param {Chart} chart */
function chartLegend(chart) {
  return html("ul", { class: "legend" }, ...chart.lines.map((line, index) => html("li", {},
    svg("svg", { width: 32, height: 14 }, svg("path", { d: "M0 7H32", class: lineClass(index) })),
    `${line.label} (at most ${formatNumber(peakOf(line))}${chart.unit})`)));
}

/**
 * @param {import("./model.js").Model} model
 * @param {import("./axis.js").Axis} axis
 * @param {Chart} chart
 */
function drawChart(model, axis, chart) {
  const highest = Math.max(chart.floor, ...chart.lines.map(peakOf));
  /** @param {number} value */
  const y = (value) => CHART_BOTTOM - (value / highest) * (CHART_BOTTOM - CHART_TOP);
  const scale = roundTicks(highest, 4).flatMap((value) => [
    svg("line", { x1: axis.left, x2: axis.right, y1: y(value), y2: y(value), class: "grid" }),
    svg("text", { x: axis.left - 8, y: y(value) + 4, class: "tick end" },
      formatNumber(value) + chart.unit),
  ]);
  /** @param {number} point */
  const x = (point) => axis.x((point + 1) * chart.interval);
  const paths = chart.lines.map((line, index) =>
    svg("path", { d: pathOf(line, x, y), class: lineClass(index) }, svg("title", {}, line.label)));
  const frame = { label: chart.title, top: CHART_TOP, bottom: CHART_BOTTOM };
  return [
    html("h3", {}, chart.title, " ", html("span", { class: "quiet" }, chart.meaning)),
    chartLegend(chart),
    timePicture(model, axis, frame, [...scale, ...paths]),
  ];
}

/**
 * @param {import("./model.js").Model} model
 * @param {import("./axis.js").Axis} axis
 */
export function drawLagCharts(model, axis) {
  const { interval, series } = model.recording.lag;
  if (series.length === 0) return [];
  /** @param {"records" | "seconds"} measure */
  const lines = (measure) =>
    series.map((one) => ({ label: `${one.kind} ${one.name}`, values: one[measure] }));
  return [
    ...drawChart(model, axis, {
      title: "Lag in records",
      meaning: "committed, and not yet copied by a mirror or processed by a consumer group",
      unit: "", interval, lines: lines("records"), floor: 4,
    }),
    ...drawChart(model, axis, {
      title: "Lag in seconds",
      meaning: "the age of the oldest of those records",
      unit: " s", interval, lines: lines("seconds"), floor: 0.1,
    }),
  ];
}
