// The last minute of each queue in view. The broker keeps only totals, so rates are made here.

/** How much is remembered, in milliseconds. */
export const WINDOW = 60_000;
/** Readings that are closer together than this would make a rate jump. */
const LEAST_GAP = 700;

const histories = new Map();

/**
 * Adds a reading to the history of `key`, and returns that. Each of its samples has the `levels`
 * as they were and, but for the first, how fast each of the `totals` had been growing.
 */
export function record(key, levels, totals) {
  const time = performance.now();
  const samples = (histories.get(key) ?? []).filter((sample) => time - sample.time <= WINDOW);
  const last = samples.at(-1);
  if (!last || time - last.time >= LEAST_GAP) {
    // A total starts again with its queue, or with the broker.
    const growth = ([name, total]) => [name, (Math.max(0, total - last.totals[name]) * 1000) / (time - last.time)];
    const rates = last && Object.fromEntries(Object.entries(totals).map(growth));
    samples.push({ time, totals, ...levels, ...rates });
  }
  histories.set(key, samples);
  return samples;
}

export function recordQueue({ name, ready, unacked, delayed, counts }) {
  const exits = (pattern) =>
    Object.entries(counts.exits).reduce((sum, [exit, count]) => sum + (pattern.test(exit) ? count : 0), 0);
  // An exit with a reason, such as `dead_lettered.rejected`, is a death.
  const totals = { in: counts.published, done: exits(/acked$/), failed: counts.requeued + exits(/\./) };
  return record(`queue ${name}`, { ready, unacked, depth: ready + unacked + delayed }, totals);
}

export function forgetOld() {
  for (const [key, samples] of histories) {
    if (performance.now() - samples.at(-1).time > WINDOW) histories.delete(key);
  }
}

export const forgetAll = () => histories.clear();
