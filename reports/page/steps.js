// Which steps of a violation are shown, at each level of detail.

/**
 * What sequence.c writes. A message has `from`, and its `node` is the receiver.
 * @typedef {{order: number, time: number, number: number, node: string | null, type: string,
 *   fields: import("./model.js").Fields, from?: string, request?: boolean, answered?: boolean,
 *   sent?: number, index?: number, key?: boolean, chain?: boolean}} Step
 *   `index` counts the steps about the subject; `chain` marks the causes of the violation's event
 * @typedef {{name: string, steps: Step[]}} Level
 */

export const MISHAPS = new Set(["fault", "healed", "node_up", "node_down"]);
const EASY_STEP_COUNT = 45;
const LAST_STEP_COUNT = 20;
const BRIEF_CHAIN_SECONDS = 1;
const BRIEF_TYPES = new Set(["isr_shrank", "isr_expanded", "epoch_bumped", "AlterPartition",
  "EndTxn", "marker_written", "log_cleaned", "log_cut", "group_member_fenced",
  "consumer_assigned", "consumer_released", "quorum_state"]);
const BRIEF_MIRROR_STATES = new Set(["MIRRORING", "STOPPED", "FAILED", "PAUSED"]);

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
 * Whether the step is context. A chain that passes through a timer leads far back, to whatever
 * armed that, so only its last moments are.
 * @param {Step} step
 * @param {number} violatedAt
 */
function isBrief({ key, chain, index, time, type, fields }, violatedAt) {
  if (index === undefined) return false;
  return key || (chain && violatedAt - time < BRIEF_CHAIN_SECONDS) || MISHAPS.has(type) ||
    BRIEF_TYPES.has(type) || (type === "mirror_state" && BRIEF_MIRROR_STATES.has(fields.to)) ||
    (type === "coordinator_state" && fields.epoch > 0) ||
    ("error_code" in fields && type !== "Fetch" && fields.error_code !== "MEMBER_ID_REQUIRED");
}

/**
 * The key steps, with the last election before the first that touches the offsets. From there on
 * also the changes of the ISR, and the ends and starts of the nodes that take part.
 * @param {Step[]} steps
 * @param {(step: Step) => boolean} isInCluster
 */
function keySteps(steps, isInCluster) {
  /** @param {Step} step */
  const elects = ({ type }) => type === "leader_elected";
  const key = steps.filter((step) => step.key && (!elects(step) || isInCluster(step)));
  const first = Math.max(0, key.findIndex((step) => !elects(step)) - 1);
  const chosen = new Set(key.slice(first));
  const players = new Set([...chosen].flatMap(({ from, node }) => [from, node]));
  // An election tells the ISR that it leaves.
  const elections = new Set(key.filter(elects).map(({ number }) => number));
  /** @param {Step} step */
  const isSetting = (step) => (step.type.startsWith("node_") && players.has(step.node)) ||
    (step.type.startsWith("isr_") && isInCluster(step) && !elections.has(step.number));
  const since = key[first]?.order ?? Infinity;
  return steps.filter((step) => chosen.has(step) || (isSetting(step) && step.order > since));
}

/**
 * From the fewest steps to all, and the level to begin with: the fullest that is easy to take in.
 * Where no step touches an offset, as with an assertion, the last ones take the key steps' place.
 * @param {Step[]} steps
 * @param {number} violatedAt
 * @param {(step: Step) => boolean} isInCluster whether it happened in the violation's cluster
 */
export function levelsOf(steps, violatedAt, isInCluster) {
  const all = tidySteps(steps);
  const context = all.filter((step) => isBrief(step, violatedAt));
  /** @type {Level[]} */
  const levels = [{ name: "Key steps", steps: keySteps(all, isInCluster) },
    { name: "With context", steps: context }, { name: "All", steps: all }];
  if (!all.some(({ key, type }) => key && type !== "leader_elected")) {
    const last = { name: "Last steps", steps: all.slice(-LAST_STEP_COUNT) };
    return { levels: [last, ...levels.slice(1)], initial: last };
  }
  return { levels, initial: levels[context.length > EASY_STEP_COUNT ? 0 : 1] };
}
