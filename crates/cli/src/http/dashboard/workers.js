// A queue's workers: who gets how much, and who holds what.

import { release } from "./actions.js";
import { byId, fill, onPress, repeat, setEnabled } from "./dom.js";
import { counted, exact, span, words } from "./format.js";
import { record } from "./history.js";

const root = byId("workers");

export function showWorkers({ queue, consumers, why }) {
  const shares = sharesOf(consumers);
  const blamed = new Set(why.map((it) => it.consumer));
  repeat(root.querySelector("tbody"), "worker-row", consumers, (it) => it.id, (row, worker) => {
    row.dataset.tone = blamed.has(worker.id) ? "bad" : "";
    showWorker(row, worker, shares.get(worker));
  });
  fill(root, {
    cut: queue.consumers > consumers.length ? `the first ${consumers.length} of ${counted(queue.consumers, "consumer")}` : "",
    empty: consumers.length > 0 ? "" : "Nobody consumes this queue.",
  });
}

/** Each one's part of the deliveries that the page has seen lately, or else of all so far. */
function sharesOf(workers) {
  const lately = workers.map(({ queue, id, delivered }) => {
    const [earliest] = record(`worker ${id} ${queue}`, {}, { delivered });
    return Math.max(0, delivered - earliest.totals.delivered);
  });
  const counts = lately.some(Boolean) ? lately : workers.map((worker) => worker.delivered);
  const total = counts.reduce((sum, count) => sum + count, 0);
  return new Map(workers.map((worker, index) => [worker, counts[index] / (total || 1)]));
}

function showWorker(row, worker, share) {
  const name = worker.connection ?? (worker.tag || "A channel that fetches");
  const isShared = worker.activity === "channel_full" || (!worker.prefetch && worker.channel_prefetch);
  const [held, limit] = isShared ? [worker.channel_unacked, worker.channel_prefetch] : [worker.unacked, worker.prefetch];
  fill(row, {
    name,
    activity: words(worker.activity),
    place: `· id ${worker.id} · ${worker.peer}`,
    share: `${Math.round(100 * share)}%`,
    window: `${exact(held)}/${limit ? exact(limit) : "∞"}${isShared ? " shared" : ""}`,
    held: span(worker.held_for),
  });
  const [shareGauge, windowGauge] = row.querySelectorAll(".gauge");
  shareGauge.style.setProperty("--level", `${100 * share}%`);
  windowGauge.style.setProperty("--level", `${limit ? (100 * held) / limit : 0}%`);
  windowGauge.dataset.tone = row.dataset.tone || (limit && held >= limit ? "warm" : "good");
  onPress(row.querySelector("button"), () => release(worker, name));
  setEnabled(row.querySelector("button"), worker.unacked > 0);
}
