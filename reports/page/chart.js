// Step charts on the time axis. Each legend gives its lines' values at the cursor.
import { roundTicks, timePicture } from "./axis.js";
import { html, quiet, svg } from "./dom.js";
import { countWhile, latestAt } from "./lists.js";
import { epochChart, fixedCharts } from "./series.js";

/**
 * @typedef {import("./axis.js").Axis} Axis
 * @typedef {import("./series.js").Chart} Chart
 * @typedef {import("./series.js").Point} Point
 */

const CHART_TOP = 8;
const CHART_BOTTOM = 78;
const LINE_STYLES = 6;

/** @param {number} index */
const lineClass = (index) => `line line-${index % LINE_STYLES}`;

/**
 * @param {Point[]} points
 * @param {Axis} axis
 */
function visiblePoints(points, axis) {
  return points.slice(Math.max(0, countWhile(points, ({ time }) => time <= axis.from) - 1),
    countWhile(points, ({ time }) => time <= axis.to));
}

/**
 * @param {Point[]} points
 * @param {Axis} axis
 * @param {(value: number) => number} y
 */
function pathOf(points, axis, y) {
  return points.map(({ time, value }, index) => {
    if (value === null) return "";
    const [start, end] = [time, points[index + 1]?.time ?? axis.to].map(axis.x);
    const command = (points[index - 1]?.value ?? null) === null ? `M${start.toFixed(1)} ` : "V";
    return `${command}${y(value).toFixed(1)}H${end.toFixed(1)}`;
  }).join("");
}

/**
 * @param {Chart} chart
 * @param {number} highest
 * @returns {{ticks: number[], share: (value: number) => number}}
 */
function scaleOf({ floor, isLogarithmic }, highest) {
  if (!isLogarithmic) {
    const top = Math.max(floor, highest);
    return { ticks: roundTicks(0, top, 3), share: (value) => value / top };
  }
  const decades = Math.max(2, Math.log10(highest / floor));
  const step = Math.ceil(decades / 3.5);
  return {
    ticks: Array.from({ length: Math.floor(decades / step) + 1 },
      (_, index) => floor * 10 ** (index * step)),
    share: (value) => Math.max(0, Math.log10(value / floor)) / decades,
  };
}

/**
 * @param {import("./model.js").Model} model
 * @param {Axis} axis
 * @param {Chart} chart
 */
function drawChart(model, axis, chart) {
  const lines = chart.lines.map(({ points }) => visiblePoints(points, axis));
  const values = lines.flat().flatMap(({ value }) => value || []).sort((a, b) => a - b);
  const highest = values[values.length - 1] ?? 0;
  // A backlog's burst would flatten the usual rate, and hide the outage before it.
  const usual = values[Math.floor(values.length * 0.9)];
  const isClipped = chart.clipsBursts && highest > Math.max(chart.floor, 3 * usual);
  const { ticks, share } = scaleOf(chart, isClipped ? 2 * usual : highest);
  /** @param {number} value */
  const y = (value) => CHART_BOTTOM - Math.min(share(value), 1.2) * (CHART_BOTTOM - CHART_TOP);
  const peak = svg("text", { x: axis.right, y: 10, class: "tick end peak" },
    isClipped ? `off the scale: up to ${chart.format(highest)}` : "");
  const scale = ticks.flatMap((value) => [
    svg("line", { x1: axis.left, x2: axis.right, y1: y(value), y2: y(value), class: "grid" }),
    svg("text", { x: axis.left - 8, y: y(value) + 4, class: "tick end" }, chart.format(value)),
  ]);
  const paths = lines.map((points, index) =>
    svg("path", { d: pathOf(points, axis, y), class: lineClass(index) }));
  return timePicture(model, axis, { label: chart.title, height: CHART_BOTTOM + 6 },
    [...scale, ...paths, peak]);
}

/**
 * @param {Chart} chart
 * @param {number} time
 */
function legendAt({ lines, format }, time) {
  return lines.map(({ label, points }, index) => {
    const value = latestAt(points, time)?.value ?? null;
    return html("li", {},
      svg("svg", { width: 26, height: 14 }, svg("path", { d: "M0 7H26", class: lineClass(index) })),
      label, html("b", {}, value === null ? "–" : format(value)));
  });
}

/**
 * @param {import("./view.js").View} view
 * @param {() => Axis} axisNow
 */
export function createCharts(view, axisNow) {
  const element = html("div", {});
  const fixed = fixedCharts(view.model.recording);
  /** @type {{chart: Chart, legend: Element, picture: Element}[]} */
  let shown = [];
  view.watch(["partition"], () => {
    shown = [...fixed, epochChart(view.partition)].filter(({ lines }) => lines.length > 0)
      .map((chart) => ({
        chart, legend: html("ul", { class: "legend" }), picture: html("div", { class: "picture" }),
      }));
    element.replaceChildren(...shown.map(({ chart, legend, picture }) =>
      html("div", { class: "chart" },
        html("h3", {}, chart.title, " ", quiet(chart.meaning)), legend, picture)));
  });
  view.watch(["from", "to", "width", "partition"], () => {
    const axis = axisNow();
    for (const { chart, picture } of shown) {
      picture.replaceChildren(drawChart(view.model, axis, chart));
    }
  });
  view.watch(["cursor", "partition"], () => shown.forEach(({ chart, legend }) =>
    legend.replaceChildren(...legendAt(chart, view.sight.cursor))));
  return element;
}
