// The recording of a run, and the indexes that the views share.
import { groupBy, latestAt } from "./lists.js";

/**
 * What recording.c writes. Times are simulated seconds.
 * @typedef {Record<string, any>} Fields
 * @typedef {[number, number, number, string, Fields, number]} Row
 *   time, event number, node's index or -1, type, fields, place's number
 * @typedef {{name: string, cluster: string | null, id: number, broker: boolean}} SimNode
 * @typedef {{kind: string, description: string, time: number, healed: number | null,
 *   nodes: string[], others: string[], one_way: boolean, hits: number, hit_unit: string,
 *   meaning: string}} Fault
 * @typedef {(number | null)[]} Samples
 * @typedef {{kind: string, name: string, records: Samples, seconds: Samples}} Series
 * @typedef {{name: string, records: number[], mean: Samples, worst: Samples}} Traffic
 * @typedef {{stride: number, tiers: {name: string, kept: number, total: number}[]}} Thinning
 * @typedef {{nodes: SimNode[], faults: Fault[], rows: Row[], places: Record<string, number>,
 *   last_place: string | null, thinning: Thinning,
 *   mirrors: {name: string, source: string | null, destination: string}[],
 *   lag: {interval: number, total: number, series: Series[]},
 *   traffic: {interval: number, clusters: Traffic[]},
 *   logs: {resolution: number, total: number, partitions: import("./logs.js").Family[]},
 *   files: {name: string, text: string}[], cases: import("./cases.js").Case[]}} Recording
 * @typedef {{checker: string, time: number, event: number, message: string}} Violation
 * @typedef {{result: {sim_seconds: number, events: number, violations: Violation[],
 *   error: string | null}, recording: Recording}} Data
 */

/**
 * @typedef {{time: number, number: number, node: string | null, cluster: string | null,
 *   type: string, fields: Fields, place: string}} Entry
 * @typedef {{time: number, leader: string | null, epoch: number, isr: string[]}} Decision
 * @typedef {{key: string, isInternal: boolean, entries: Entry[],
 *   decisions: Map<string, Decision[]>, family?: import("./logs.js").Family}} Partition
 *   One of that name in every cluster, with each controller's decisions. Internal ones stand alone.
 * @typedef {{duration: number, entries: Entry[], violations: Violation[], recording: Recording,
 *   clusters: Map<string, SimNode[]>, clients: SimNode[],
 *   partitions: Map<string, Partition>}} Model
 */

const SCRIPT_NODE_PREFIX = "script@";
const DECISIONS =
  new Set(["leader_elected", "epoch_bumped", "isr_shrank", "isr_expanded", "replicas_changed"]);

/**
 * @param {string | null} cluster
 * @param {string} topic
 * @param {number} partition
 */
export function partitionKey(cluster, topic, partition) {
  return `${topic.startsWith("__") ? `${cluster} ` : ""}${topic}-${partition}`;
}

/**
 * @param {string | null} cluster
 * @param {number} id
 */
export function nodeName(cluster, id) {
  return `${cluster}-${id}`;
}

/**
 * The "FILE:LINE" that a message begins with, or "".
 * @param {string} message
 */
export function placeIn(message) {
  return /^(.*?\.lua:\d+):/.exec(message)?.[1] ?? "";
}

/**
 * @param {Data} data
 * @returns {Entry[]}
 */
function entriesOf({ result, recording }) {
  const places = Object.fromEntries(Object.entries(recording.places).map(([a, b]) => [b, a]));
  const entries = recording.rows.map(([time, number, index, type, fields, place]) => {
    const { name = null, cluster = null } = recording.nodes[index] ?? {};
    return { time, number, node: name, cluster, type, fields, place: places[place] };
  });
  for (const { time, event, checker, message } of result.violations) {
    const endedThere = event === result.events ? recording.last_place : null;
    const place = placeIn(message) || (endedThere ?? latestAt(entries, time)?.place ?? "");
    const after = entries.findIndex((entry) => entry.number > event);
    entries.splice(after < 0 ? entries.length : after, 0, {
      time, number: event, node: null, cluster: null, type: "violation", place,
      fields: { text: `${checker}: ${message}` },
    });
  }
  return entries;
}

/**
 * @param {Partition} partition
 * @param {Entry} entry
 */
function addDecision({ decisions }, { time, cluster, type, fields }) {
  const own = decisions.get(cluster ?? "") ?? [];
  decisions.set(cluster ?? "", own);
  const before = own[own.length - 1] ?? { leader: null, isr: [] };
  const decision = { ...before, time, epoch: fields.epoch };
  if (fields.isr) decision.isr = [...fields.isr].map((id) => nodeName(cluster, id));
  if ("leader" in fields) {
    decision.leader = fields.leader < 0 ? null : nodeName(cluster, fields.leader);
  }
  if (type === "quorum_state" && own[own.length - 1]?.epoch > fields.epoch) return;
  own.push(decision);
}

/**
 * @param {Recording} recording
 * @param {Entry[]} entries
 */
function partitionsOf(recording, entries) {
  /** @type {Map<string, Partition>} */
  const partitions = new Map();
  /** @type {(cluster: string | null, topic: string, index: number) => Partition} */
  const partitionOf = (cluster, topic, index) => {
    const key = partitionKey(cluster, topic, index);
    const partition = partitions.get(key) ??
      { key, isInternal: topic.startsWith("__"), entries: [], decisions: new Map() };
    partitions.set(key, partition);
    return partition;
  };
  for (const family of recording.logs.partitions) {
    const { cluster } = recording.nodes[family.replicas[0][0]];
    partitionOf(cluster, family.topic, family.partition).family = family;
  }
  for (const entry of entries) {
    const { cluster, type, fields } = entry;
    if (type === "quorum_state" && fields.leader >= 0) {
      addDecision(partitionOf(cluster, "__cluster_metadata", 0), entry);
    }
    if (!cluster || !fields.topic || !("partition" in fields)) continue;
    const partition = partitionOf(cluster, fields.topic, fields.partition);
    partition.entries.push(entry);
    if (DECISIONS.has(type)) addDecision(partition, entry);
  }
  const { compare } = new Intl.Collator("en", { numeric: true });
  return new Map([...partitions].sort(([, a], [, b]) =>
    Number(a.isInternal) - Number(b.isInternal) || compare(a.key, b.key)));
}

/**
 * @param {Partition | undefined} partition
 * @param {string | null} cluster
 * @param {number} time
 */
export function decisionAt(partition, cluster, time) {
  return latestAt(partition?.decisions.get(cluster ?? "") ?? [], time);
}

/**
 * @param {Data} data
 * @returns {Model}
 */
export function buildModel(data) {
  const { result, recording } = data;
  const entries = entriesOf(data);
  return {
    duration: Math.max(result.sim_seconds, 0.001),
    entries,
    violations: result.violations,
    recording,
    clusters: groupBy(recording.nodes, (node) => node.cluster),
    clients: recording.nodes
      .filter((node) => node.cluster === null && !node.name.startsWith(SCRIPT_NODE_PREFIX)),
    partitions: partitionsOf(recording, entries),
  };
}
