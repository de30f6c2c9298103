// The list of events: the story of the run, and a search of everything that was recorded.
import { formatNumber, html } from "./dom.js";

/** @typedef {{time: number, number: number, node: string, type: string, text: string}} Listed */

const MAX_LISTED = 300;
const STORY_TYPES = new Set(["phase", "note", "fault", "healed", "violation", "warning", "fatal"]);

/** @param {Record<string, any>} fields */
function describeFields(fields) {
  return fields.text ?? Object.entries(fields)
    .filter(([name]) => name !== "topic_id")
    .map(([name, value]) => `${name}=${value}`).join(" ");
}

/**
 * @param {import("./model.js").Model} model
 * @returns {Listed[]}
 */
function listedEvents(model) {
  const entries = model.entries.map(({ time, number, node, type, fields }) =>
    ({ time, number, node: node ?? "", type, text: describeFields(fields) }));
  const violations = model.violations.map(({ time, event, checker, message }) =>
    ({ time, number: event, node: "", type: "violation", text: `${checker}: ${message}` }));
  return [...entries, ...violations].sort((a, b) => a.time - b.time);
}

/**
 * @param {Listed[]} events
 * @param {string} query
 */
function matching(events, query) {
  const words = query.toLowerCase().split(/\s+/).filter((word) => word !== "");
  if (words.length === 0) return events.filter((event) => STORY_TYPES.has(event.type));
  return events.filter(({ node, type, text }) => {
    const line = `${node} ${type} ${text}`.toLowerCase();
    return words.every((word) => line.includes(word));
  });
}

/** @param {Listed} event */
function eventRow({ time, node, type, text }) {
  return html("tr", { class: `event-${type}` },
    html("td", { class: "number" }, `${time.toFixed(3)} s`),
    html("td", { class: "unbroken" }, node),
    html("td", {}, type),
    html("td", { class: "message" }, text));
}

/** @param {import("./model.js").Model} model */
export function drawEvents(model) {
  const events = listedEvents(model);
  const search = html("input",
    { type: "search", "aria-label": "Search the events", placeholder: "such as: leader_elected" });
  const status = html("span", { class: "quiet", role: "status" });
  const body = html("tbody", {});
  const recorded = `${formatNumber(events.length)} events` +
    (model.recording.detailed ? "" : " (a run this long keeps no debug events)");
  const update = () => {
    const found = matching(events, search.value);
    const cut = found.length > MAX_LISTED ? ` The last ${MAX_LISTED} are listed.` : "";
    status.textContent = (search.value.trim()
      ? `${formatNumber(found.length)} of ${recorded} match.`
      : `Phases, notes, faults and warnings. Type to search all ${recorded}.`) + cut;
    body.replaceChildren(...found.slice(-MAX_LISTED).map(eventRow));
  };
  search.addEventListener("input", update);
  update();
  const head = html("tr", {}, html("th", { class: "number" }, "Time"),
    ...["Node", "Event", "Details"].map((heading) => html("th", {}, heading)));
  return [
    html("h2", {}, "Events"),
    html("p", {}, search, " ", status),
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), body)),
  ];
}
