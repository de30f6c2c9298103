// The timeline: phases, then a lane for each node, leader and mirror.
import { AXIS_HEIGHT, axisLabels, timePicture } from "./axis.js";
import { fitted, formatNumber, html, svg } from "./dom.js";

/**
 * @typedef {import("./model.js").Span} Span
 * @typedef {import("./model.js").Mark} Mark
 * @typedef {import("./model.js").Lane} Lane
 */

const LANE_HEIGHT = 22;
const THIN_LANE_HEIGHT = 16;
const GROUP_HEIGHT = 24;
const MARK_SIGNS = new Map([["fault", "▼"], ["unclean", "◆"], ["violation", "✕"]]);
const LEGEND = [
  ["up", "running"],
  ["down", "down"],
  ["cut", "network cut"],
  ["gap", "no leader"],
  ["good", "mirroring"],
  ["busy", "mirror changing state"],
  ["bad", "mirror failed"],
];

/**
 * @param {Span} span
 * @param {{x: number, y: number, width: number, height: number}} box
 */
function spanShapes(span, box) {
  const shape = svg("rect", { ...box, class: `span ${span.style}` });
  const hatched = span.style === "down" || span.style === "bad";
  return hatched ? [shape, svg("rect", { ...box, fill: "url(#hatch)" })] : [shape];
}

/**
 * @param {import("./axis.js").Axis} axis
 * @param {Span} span
 * @param {number} y
 * @param {number} height
 */
function drawSpan(axis, span, y, height) {
  const x = axis.x(span.start);
  const width = Math.max(1, axis.x(span.end) - x);
  const times = `${formatNumber(span.start)} s to ${formatNumber(span.end)} s`;
  return svg("g", {},
    svg("title", {}, `${span.detail ?? span.label}, ${times}`),
    ...spanShapes(span, { x, y: y + 1, width, height: height - 2 }),
    svg("text", { x: x + 6, y: y + height / 2 + 4, class: `on-${span.style}` },
      fitted(span.label, width - 7)));
}

/**
 * @param {import("./axis.js").Axis} axis
 * @param {Mark} mark
 * @param {number} y
 */
function drawMark(axis, mark, y) {
  return svg("text", { x: axis.x(mark.time), y, class: `middle mark ${mark.style}` },
    svg("title", {}, `${mark.label}, at ${formatNumber(mark.time)} s`),
    MARK_SIGNS.get(mark.style) ?? "");
}

/**
 * @param {import("./axis.js").Axis} axis
 * @param {Lane} lane
 * @param {number} y
 * @param {number} height
 */
function drawLane(axis, lane, y, height) {
  const group = svg("g", {},
    svg("text", { x: axis.left - 8, y: y + height / 2 + 4, class: "end" },
      svg("title", {}, lane.label), fitted(lane.label, axis.left - 8)));
  for (const span of lane.spans) group.append(drawSpan(axis, span, y, height));
  for (const mark of lane.marks) {
    group.append(drawMark(axis, mark, y + (mark.style === "fault" ? 7 : height - 5)));
  }
  return group;
}

/** @param {import("./model.js").Model} model */
function headLanes(model) {
  const marks = model.violations.map(({ checker, message, time }) =>
    ({ style: "violation", label: `${checker}: ${message}`, time }));
  return [
    { label: "Phase", spans: model.phases, marks: [] },
    { label: "Violation", spans: [], marks },
  ].filter((lane) => lane.spans.length + lane.marks.length > 0);
}

function hatchPattern() {
  return svg("pattern",
    { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse",
      patternTransform: "rotate(45)" },
    svg("line", { x1: 1, x2: 1, y1: 0, y2: 6, class: "hatch" }));
}

/** @param {import("./model.js").Model} model */
function timelineLegend(model) {
  const used = new Set(model.groups.flatMap((group) => group.lanes)
    .flatMap((lane) => [...lane.spans, ...lane.marks]).map((item) => item.style));
  const keys = LEGEND.filter(([style]) => used.has(style)).map(([style, label]) => html("li", {},
    svg("svg", { width: 24, height: 14 },
      ...spanShapes({ style, label, start: 0, end: 0 }, { x: 1, y: 1, width: 22, height: 12 })),
    label));
  if (used.has("fault")) keys.push(html("li", {}, "▼ fault"));
  if (used.has("unclean")) keys.push(html("li", {}, "◆ unclean election"));
  return html("ul", { class: "legend" }, ...keys);
}

/**
 * @param {import("./model.js").Model} model
 * @param {import("./axis.js").Axis} axis
 */
export function drawTimeline(model, axis) {
  const parts = [hatchPattern(), ...axisLabels(axis, 12)];
  let y = AXIS_HEIGHT;
  /** @param {Lane} lane */
  const addLane = (lane) => {
    const height = lane.thin ? THIN_LANE_HEIGHT : LANE_HEIGHT;
    parts.push(drawLane(axis, lane, y, height));
    y += height;
  };
  headLanes(model).forEach(addLane);
  for (const group of model.groups) {
    y += GROUP_HEIGHT;
    parts.push(svg("text", { x: 0, y: y - 5, class: "group" }, group.title));
    group.lanes.forEach(addLane);
  }
  const frame = { label: "Timeline; the list of events tells the same", top: 16, bottom: y + 4 };
  return [
    html("h2", {}, "Timeline"),
    html("p", { class: "quiet" }, "In simulated time. Point at a bar or a mark for its details."),
    timelineLegend(model),
    timePicture(model, axis, frame, parts),
  ];
}
