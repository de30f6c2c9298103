// The sequence diagram of a violation. Each step is a row of text beside its arrow.
import { button, checkbox, html, quiet } from "./dom.js";
import { describeEvent, describeMessage, formatFields, formatMany, formatTime } from "./words.js";

/**
 * What sequence.c writes. A message has `from`, and its `node` is the receiver.
 * @typedef {{order: number, time: number, number: number, node: string | null, type: string,
 *   fields: import("./model.js").Fields, from?: string, request?: boolean, answered?: boolean,
 *   index?: number, key?: boolean, chain?: boolean}} Step
 *   `index` counts the steps about the subject; `chain` marks the causes of the violation's event
 * @typedef {{names: string[], clusterOf: (name: string | null | undefined) => string | null,
 *   subject: string, goTo: (time: number) => void}} Stage
 */

const MISHAPS = new Set(["fault", "healed", "node_up", "node_down"]);
const REMOVALS = new Set(["log_truncated", "log_cut", "log_recovered", "topic_deleted"]);
const BRIEF_CHAIN_SECONDS = 1;
const BRIEF_TYPES = new Set(["isr_shrank", "isr_expanded", "epoch_bumped", "AlterPartition"]);

/**
 * @param {Stage} stage
 * @param {Step} step
 */
function drawArrow({ names }, { from, node, type, request }) {
  const lifelines = html("div", { class: "lifelines", "aria-hidden": "true" });
  /** @param {string} name */
  const place = (name) => ((names.indexOf(name) + 0.5) / names.length) * 100;
  if (!node) return lifelines;
  const shape = html("div", {}, from ? type : "");
  const [start, end] = [place(from ?? node), place(node)];
  shape.className = from ? `arrow ${end < start ? "left" : "right"} ${request ? "" : "reply"}`
    : `dot ${type}`;
  shape.style.left = `${Math.min(start, end)}%`;
  if (from) shape.style.width = `${Math.abs(end - start)}%`;
  lifelines.append(shape);
  return lifelines;
}

/**
 * @param {Stage} stage
 * @param {Step} step
 */
function wordsOf({ clusterOf, subject }, { from, node, type, request, answered, fields }) {
  const partition = "partition" in fields ? `${fields.topic}-${fields.partition}` : subject;
  const about = partition === subject ? "" : `${partition}: `;
  if (from) {
    return [quiet(`${from} → ${node} `), html("b", {}, `${type}${request ? "" : " reply"} `),
      about + describeMessage(type, request ?? false, fields, clusterOf(from)),
      quiet(answered === false && type !== "Fetch" ? " (no reply by then)" : "")];
  }
  const text = describeEvent(type, fields, clusterOf(node));
  const lead = node ?? { fault: "⚡ Fault", healed: "Healed", violation: "✕ Violation:" }[type];
  return [html("b", {}, `${lead} `), about, text === formatFields(fields) || text.includes("=")
    ? `${type} ${text}` : text];
}

/**
 * @param {Stage} stage
 * @param {Step} step
 */
function stepRow(stage, step) {
  const { time, type, key, chain, fields } = step;
  const styles = ["step", key && "key", chain && "chain", fields.error_code && "refused",
    key && REMOVALS.has(type) && "loss", (MISHAPS.has(type) || type === "violation") && type];
  const signs = html("span", { class: "signs" },
    key ? html("span", { title: "Key step" }, "▶") : "",
    chain ? html("span", { title: "Direct cause" }, "↳") : "");
  return html("li", { class: styles.filter(Boolean).join(" ") },
    button(formatTime(time, 4), () => stage.goTo(time), { class: "link time" }),
    drawArrow(stage, step),
    html("div", { class: "words" }, signs, html("div", {}, ...wordsOf(stage, step),
      html("code", { class: "fields" }, "text" in fields ? "" : formatFields(fields)))));
}

/**
 * @param {Stage} stage
 * @param {Step[]} steps
 */
function stepRows(stage, steps) {
  let next = 0;
  return steps.flatMap((step) => {
    const skipped = Math.max(0, (step.index ?? next) - next);
    if (step.index !== undefined) next = Math.max(next, step.index + 1);
    const gap = html("li", { class: "step gap" }, html("span", {}),
      html("div", { class: "lifelines" }), quiet(`⋯ ${formatMany(skipped, "step")} left out`));
    return [...(skipped > 0 ? [gap] : []), stepRow(stage, step)];
  });
}

/**
 * In order, once each, and without the starts and ends of nodes that play no other part.
 * @param {Step[]} steps
 */
function tidySteps(steps) {
  const unique = [...new Map(steps.map((step) => [step.order, step])).values()];
  const players = new Set(unique.filter(({ type }) => !MISHAPS.has(type))
    .flatMap(({ from, node }) => [from, node]));
  return unique.filter(({ node }) => !node || players.has(node)).sort((a, b) => a.order - b.order);
}

/**
 * Whether the step is shown at first. A chain that passes through a timer leads far back, to
 * whatever armed that, so only its last moments are.
 * @param {Step} step
 * @param {number} violatedAt
 */
function isBrief({ key, chain, time, type, fields }, violatedAt) {
  return key || (chain && violatedAt - time < BRIEF_CHAIN_SECONDS) || MISHAPS.has(type) ||
    BRIEF_TYPES.has(type) || "error_code" in fields;
}

/**
 * @param {import("./view.js").View} view
 * @param {import("./cases.js").Case} evidence
 * @param {(time: number) => void} goTo
 */
export function drawSequence({ model }, evidence, goTo) {
  const { time, event, message } = model.violations[evidence.violation];
  const all = tidySteps(evidence.steps);
  const ending =
    { order: 0, time, number: event, node: null, type: "violation", fields: { text: message } };
  const clusters = new Map(model.recording.nodes.map(({ name, cluster }) => [name, cluster]));
  const diagram = html("div", { class: "sequence" });
  /** @param {boolean} showsAll */
  const draw = (showsAll) => {
    const steps = showsAll ? all : all.filter((step) => isBrief(step, time));
    const present = new Set(steps.flatMap(({ from, node }) => [from, node]));
    const names = [...clusters.keys()].filter((name) => present.has(name))
      .sort((a, b) => Number(clusters.get(a) !== null) - Number(clusters.get(b) !== null));
    /** @type {Stage} */
    const stage = { names, goTo, subject: `${evidence.topic}-${evidence.partition}`,
      clusterOf: (name) => clusters.get(name ?? "") ?? null };
    diagram.style.setProperty("--lifelines", String(Math.max(1, names.length)));
    const head = html("div", { class: "step head", "aria-hidden": "true" }, html("span", {}),
      html("div", { class: "names" }, ...names.map((name) => html("b", { title: name }, name))));
    const rows = showsAll ? stepRows(stage, steps) : steps.map((step) => stepRow(stage, step));
    diagram.replaceChildren(head, html("ol", {}, ...rows, stepRow(stage, ending)));
  };
  const beginsWithAll = all.length <= 20 || !all.some(({ key }) => key);
  draw(beginsWithAll);
  return [
    html("div", { class: "controls" },
      checkbox(`All ${formatMany(all.length, "step")}`, draw, beginsWithAll),
      checkbox("Every field", (shows) => diagram.classList.toggle("with-fields", shows)),
      quiet("▶ touches the offsets concerned, or elects a leader. ↳ is in the direct chain of " +
        "causes. A message stands at its arrival.")),
    diagram,
  ];
}
