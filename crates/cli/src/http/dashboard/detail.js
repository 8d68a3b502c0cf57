// One queue: its verdict and its charts.

import { purge, setPaused } from "./actions.js";
import { draw } from "./charts.js";
import { byId, fill, onPress, repeat, setEnabled, setText } from "./dom.js";
import { exact, rate, span, toneOf, words } from "./format.js";
import { recordQueue } from "./history.js";

const [root, absent] = ["detail", "absent"].map(byId);
const HEALTHY = { cause: null, explanation: "Nothing is holding its messages up.", advice: "" };

export function showAbsence(reason) {
  [root.hidden, absent.hidden] = [true, false];
  setText(absent, reason);
}

export function showDetail({ queue, why }) {
  [root.hidden, absent.hidden] = [false, true];
  const samples = recordQueue(queue);
  const latest = samples.at(-1);
  fill(root, {
    name: queue.name,
    kept: queue.stored ? "on disk" : "in memory",
    switch: queue.paused ? "Resume" : "Pause",
    ready: exact(queue.ready),
    unacked: exact(queue.unacked),
    oldest: span(queue.oldest),
    in: rate(latest.in),
    done: rate(latest.done),
    failed: rate(latest.failed),
    depthPeak: `peak ${exact(draw(byId("depth-chart"), samples, ["ready", "unacked"]))}`,
    ratePeak: `peak ${rate(draw(byId("rate-chart"), samples, ["in", "done", "failed"]))}/s`,
  });
  repeat(byId("verdicts"), "verdict", why.length > 0 ? why : [HEALTHY], (it) => it.cause, showVerdict);
  onPress(byId("pause"), () => setPaused(queue.name, !queue.paused));
  onPress(byId("purge"), () => purge(queue));
  setEnabled(byId("purge"), queue.ready + queue.delayed > 0);
}

function showVerdict(element, { cause, explanation, advice }) {
  element.dataset.tone = cause ? toneOf(cause) : "good";
  fill(element, { cause: words(cause ?? "healthy"), explanation, advice });
}
