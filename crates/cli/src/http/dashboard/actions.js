// What the page can change. Whatever is hard to undo says what it will do, and asks.

import { follow, post } from "./api.js";
import { ask, byId, fill, setText } from "./dom.js";
import { counted, exact } from "./format.js";
import { refresh } from "./route.js";

/** How long an outcome is shown, in milliseconds. */
const LINGER = 8000;
const LEFT_BECAUSE = {
  no_origin: "not a dead letter",
  origin_gone: "the origin has been deleted",
  origin_full: "the origin is full",
  forbidden: "no permission to write to the origin",
  unreadable: "cannot be read from the store",
};

const [toast, question] = ["toast", "question"].map(byId);
let fading;

function say(text, tone = "") {
  toast.dataset.tone = tone;
  setText(toast, text);
  clearTimeout(fading);
  fading = setTimeout(() => setText(toast, ""), LINGER);
}

function agrees(verb, subject, plan) {
  fill(question, { title: `${verb} ${subject}?`, verb, plan });
  question.querySelector("[value=yes]").classList.toggle("danger", verb === "Purge");
  return ask(question);
}

async function report(work, describe) {
  try {
    say(describe(await work));
  } catch (error) {
    say(`That failed: ${error.message}.`, "bad");
  }
  refresh();
}

export function setPaused(queue, paused) {
  const outcome = paused ? `Paused ${queue}, until it is resumed or the broker restarts.` : `Resumed ${queue}.`;
  return report(post(paused ? "pause" : "resume", { queue }), () => outcome);
}

export async function purge({ name, ready, delayed }) {
  const plan = `This deletes for good the ${exact(ready)} ready and ${exact(delayed)} delayed messages, and any that have come since.`;
  if (!(await agrees("Purge", name, plan))) return;
  const work = follow("purge", { queue: name }, ({ purged }) => say(`Deleted ${exact(purged)} so far…`));
  await report(work, ({ purged }) => `Purged ${counted(purged, "message")}.`);
}

export async function release({ queue, id, unacked }, name) {
  const plan = `This takes back ${counted(unacked, "message")}. A job that is still running will run twice.`;
  if (!(await agrees("Release", `what ${name} holds`, plan))) return;
  await report(post("release", { queue, consumer: id }), ({ released }) => `Released ${counted(released, "message")}.`);
}

/** With an `origin`, only those that died there. */
export async function redriveAll({ name, ready }, origin) {
  const which = origin === undefined ? "the queues that they died in" : `${origin}, if they died there`;
  const plan = `This moves up to ${counted(ready, "dead letter")} from ${name} back to ${which}.`;
  if (await agrees("Redrive", "the dead letters", plan)) await redrive({ queue: name, origin });
}

export const redriveOne = ({ name }, id) => redrive({ queue: name, ids: id });

function redrive(fields) {
  const work = follow("redrive", fields, ({ moved, total }) => say(`Moved ${exact(moved)} of ${exact(total)}…`));
  return report(work, (outcome) => {
    const left = Object.entries(LEFT_BECAUSE).filter(([reason]) => outcome[reason] > 0);
    const sentences = left.map(([reason, why]) => `Left ${exact(outcome[reason])} in place: ${why}.`);
    return [`Moved ${counted(outcome.moved, "message")} back.`, ...sentences].join(" ");
  });
}
