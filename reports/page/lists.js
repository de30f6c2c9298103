// Grouping and searching lists.

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => string | null} keyOf null leaves the item out
 */
export function groupBy(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (key === null) continue;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(item);
  }
  return groups;
}

/**
 * How many items come before the first that fails the test. All later ones must fail it too.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => boolean} test
 */
export function countWhile(items, test) {
  let low = 0;
  for (let high = items.length; low < high;) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The last of the items, in the order of time, that is not after `time`.
 * @template {{time: number}} T
 * @param {T[]} items
 * @param {number} time
 * @returns {T | undefined}
 */
export function latestAt(items, time) {
  return items[countWhile(items, (item) => item.time <= time) - 1];
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
