// From the recording of a run to the lanes of its timeline.

/**
 * What recording.c writes.
 * @typedef {[number, number, string | null, string, Record<string, any>]} Row
 *   time, event number, node, type, fields
 * @typedef {{name: string, cluster: string | null, id: number}} SimNode
 * @typedef {{kind: string, description: string, time: number, healed: number | null,
 *   nodes: string[], others: string[]}} Fault
 * @typedef {{kind: string, name: string, records: (number | null)[],
 *   seconds: (number | null)[]}} Series
 * @typedef {{nodes: SimNode[], faults: Fault[], rows: Row[], detailed: boolean,
 *   lag: {interval: number, series: Series[]}}} Recording
 * @typedef {{checker: string, time: number, event: number, message: string}} Violation
 * @typedef {{result: {sim_seconds: number, violations: Violation[]}, recording: Recording}} Data
 */

/**
 * @typedef {{time: number, number: number, node: string | null, cluster: string | null,
 *   type: string, fields: Record<string, any>}} Entry
 * @typedef {{style: string, label: string, detail?: string}} Look
 * @typedef {Look & {start: number, end: number}} Span
 * @typedef {Look & {time: number}} Mark
 * @typedef {{label: string, spans: Span[], marks: Mark[], thin?: boolean}} Lane
 * @typedef {{title: string, lanes: Lane[]}} LaneGroup
 * @typedef {{duration: number, entries: Entry[], phases: Span[], groups: LaneGroup[],
 *   violations: Violation[], recording: Recording}} Model
 */

const MAX_PARTITION_LANES = 8;
const SCRIPT_NODE_PREFIX = "script@";
const SILENCING_FAULTS =
  new Map([["partition", "partitioned"], ["isolate", "isolated"], ["pause", "paused"]]);
const MIRROR_STYLES = new Map([["MIRRORING", "good"], ["FAILED", "bad"], ["STOPPED", "plain"]]);

/**
 * @param {Entry[]} entries
 * @param {(entry: Entry) => string | null} keyOf
 */
function groupBy(entries, keyOf) {
  /** @type {Map<string, Entry[]>} */
  const groups = new Map();
  for (const entry of entries) {
    const key = keyOf(entry);
    if (key === null) continue;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(entry);
  }
  return groups;
}

/**
 * Each entry ends the present span, unless its look is the same or undefined. Null begins none.
 * @template {{time: number}} T
 * @param {T[]} entries
 * @param {number} end
 * @param {(entry: T) => Look | null | undefined} lookOf
 */
function spansOf(entries, end, lookOf) {
  /** @type {Span[]} */
  const spans = [];
  /** @type {Span | null} */
  let open = null;
  for (const entry of entries) {
    const look = lookOf(entry);
    if (look === undefined || (open && look && open.label === look.label)) continue;
    if (open) open.end = entry.time;
    open = look && { ...look, start: entry.time, end };
    if (open) spans.push(open);
  }
  return spans;
}

/**
 * A node is down, or else cut off by some fault, or else running. A client that ends is just gone.
 * @param {SimNode} node
 * @param {Entry[]} entries the node's own
 * @param {Fault[]} faults
 * @param {number} end
 * @returns {Lane}
 */
function nodeLane(node, entries, faults, end) {
  const own = faults.filter((fault) => fault.nodes.includes(node.name));
  const cuts = own.filter((fault) => SILENCING_FAULTS.has(fault.kind));
  const changes = [
    ...entries.filter(({ type }) => type.startsWith("node_")),
    ...cuts.flatMap(({ time, healed }) => [time, healed ?? end])
      .map((time) => ({ time, type: "network", fields: { text: "" } })),
  ].sort((a, b) => a.time - b.time);
  /** @type {Look | null | undefined} */
  let down = null;
  const spans = spansOf(changes, end, ({ time, type, fields }) => {
    if (type === "node_up") down = undefined;
    if (type === "node_down") down = node.cluster ? { style: "down", label: fields.text } : null;
    if (down !== undefined) return down;
    const cut = cuts.find((fault) => fault.time <= time && time < (fault.healed ?? end));
    return cut ? { style: "cut", label: SILENCING_FAULTS.get(cut.kind) ?? "" }
      : { style: "up", label: "", detail: "running" };
  });
  const marks = own.map(({ description, time }) => ({ style: "fault", label: description, time }));
  return { label: node.name, spans, marks, thin: node.cluster === null };
}

/**
 * @param {Entry[]} entries the cluster's
 * @param {number} end
 * @returns {Lane}
 */
function controllerLane(entries, end) {
  /** @type {string | null} */
  let active = null;
  const spans = spansOf(entries, end, ({ type, node }) => {
    if (type === "controller_active") {
      active = node;
      return { style: "plain", label: node ?? "" };
    }
    const ends = node === active && (type === "node_down" || type === "quorum_state");
    return ends ? { style: "gap", label: "no leader" } : undefined;
  });
  return { label: "controller", spans, marks: [], thin: true };
}

/**
 * A leader that is down stays the leader in the metadata, but the lane shows that nobody serves.
 * @param {string} cluster
 * @param {Entry[]} entries the partition's elections, and the cluster's ups and downs
 * @param {number} end
 */
function leaderSpans(cluster, entries, end) {
  const down = new Set();
  let leader = "";
  return spansOf(entries, end, ({ type, node, fields }) => {
    if (type === "topic_deleted") leader = "";
    else if (type === "node_down") down.add(node);
    else if (type === "node_up") down.delete(node);
    else leader = fields.leader < 0 ? "none" : `${cluster}-${fields.leader}`;
    if (leader === "") return null;
    if (leader === "none" || down.has(leader)) return { style: "gap", label: "no leader" };
    return { style: "plain", label: leader };
  });
}

/**
 * @param {string} cluster
 * @param {Entry[]} entries the cluster's
 * @param {number} end
 * @returns {LaneGroup}
 */
function leaderGroup(cluster, entries, end) {
  const partitions = groupBy(entries, ({ type, fields }) =>
    type === "leader_elected" && !fields.topic.startsWith("__")
      ? `${fields.topic}-${fields.partition}` : null);
  const lanes = [...partitions].slice(0, MAX_PARTITION_LANES).map(([label, elections]) => {
    const own = new Set(elections);
    const relevant = entries.filter((entry) => own.has(entry) || entry.type.startsWith("node_") ||
      (entry.type === "topic_deleted" && entry.fields.topic === elections[0].fields.topic));
    const marks = elections.filter(({ fields }) => fields.unclean)
      .map(({ time }) => ({ style: "unclean", label: "unclean election", time }));
    return { label, spans: leaderSpans(cluster, relevant, end), marks, thin: true };
  });
  const shown = partitions.size > lanes.length
    ? ` (the first ${lanes.length} of ${partitions.size} partitions)` : "";
  return {
    title: `Leaders in ${cluster}${shown}`,
    lanes: [controllerLane(entries, end), ...lanes],
  };
}

/**
 * @param {Entry[]} changes of one mirror's partitions
 * @param {number} end
 * @returns {Lane}
 */
function mirrorLane(changes, end) {
  const states = new Map();
  /** @type {Map<string, number>} */
  const counts = new Map();
  const spans = spansOf(changes, end, ({ fields }) => {
    const partition = `${fields.topic}-${fields.partition}`;
    const before = states.get(partition);
    if (before) counts.set(before, (counts.get(before) ?? 0) - 1);
    states.set(partition, fields.to);
    counts.set(fields.to, (counts.get(fields.to) ?? 0) + 1);
    const present = [...counts].filter(([, count]) => count > 0);
    if (present.length === 1) {
      return { style: MIRROR_STYLES.get(fields.to) ?? "busy", label: fields.to };
    }
    return {
      style: counts.get("FAILED") ? "bad" : "busy",
      label: present.map(([state, count]) => `${count} ${state}`).join(", "),
    };
  });
  return { label: `${changes[0].fields.mirror} in ${changes[0].cluster}`, spans, marks: [] };
}

/**
 * @param {Recording} recording
 * @param {Entry[]} entries
 * @param {number} end
 * @returns {LaneGroup[]}
 */
function laneGroups(recording, entries, end) {
  const byNode = groupBy(entries, (entry) => entry.node);
  const byCluster = groupBy(entries, (entry) => entry.cluster);
  const byMirror = groupBy(entries, ({ type, cluster, fields }) =>
    type === "mirror_state" ? `${cluster} ${fields.mirror}` : null);
  /** @param {string | null} cluster */
  const nodeLanes = (cluster) => recording.nodes
    .filter((node) => node.cluster === cluster && !node.name.startsWith(SCRIPT_NODE_PREFIX))
    .map((node) => nodeLane(node, byNode.get(node.name) ?? [], recording.faults, end));
  const groups = [
    ...[...byCluster].flatMap(([cluster, own]) => [
      { title: `Cluster ${cluster}`, lanes: nodeLanes(cluster) },
      leaderGroup(cluster, own, end),
    ]),
    { title: "Clients", lanes: nodeLanes(null) },
    { title: "Mirrors", lanes: [...byMirror.values()].map((own) => mirrorLane(own, end)) },
  ];
  return groups.filter((group) => group.lanes.length > 0);
}

/**
 * @param {Data} data
 * @returns {Model}
 */
export function buildModel({ result, recording }) {
  const duration = result.sim_seconds;
  const clusters = new Map(recording.nodes.map((node) => [node.name, node.cluster]));
  const entries = recording.rows.map(([time, number, node, type, fields]) =>
    ({ time, number, node, type, fields, cluster: clusters.get(node ?? "") ?? null }));
  const phases = spansOf(entries, duration, ({ type, fields }) =>
    type === "phase" ? { style: "phase", label: fields.text } : undefined);
  const groups = laneGroups(recording, entries, duration);
  return { duration, entries, phases, groups, violations: result.violations, recording };
}
