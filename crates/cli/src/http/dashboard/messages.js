// A queue's messages and its dead letters. Looking at them changes nothing.

import { redriveAll, redriveOne } from "./actions.js";
import { get } from "./api.js";
import { ask, byId, fill, onPress, repeat } from "./dom.js";
import { bytes, count, counted, span, words } from "./format.js";
import { Pager } from "./pager.js";

/** The most of a body that is fetched, and the most of it that a row shows. */
const [BODY_BYTES, EXCERPT] = [16_384, 200];

const [root, dialog] = ["messages", "message"].map(byId);
const pager = new Pager(root, 10);
/** The queue in view, and the title of the shelf that is open. */
let chosen = {};

/** The lists of messages that belong to a queue: one for each state, and its dead letters. */
function shelvesOf({ queue, dead_letter_queues: targets }) {
  const own = (title, state) => ({ title, state, source: queue, total: queue[state] });
  const dead = (source) => {
    const title = targets.length > 1 ? `Dead letters in ${source.name}` : "Dead letters";
    return { title, state: "ready", source, total: source.ready, origin: queue.name };
  };
  return [own("Ready", "ready"), own("Unacked", "unacked"), own("Delayed", "delayed"), ...targets.map(dead)];
}

export async function fetchMessages(detail) {
  if (chosen.queue !== detail.queue.name) [chosen, pager.offset] = [{ queue: detail.queue.name }, 0];
  const shelves = shelvesOf(detail);
  const open = shelves.find((shelf) => shelf.title === chosen.title) ?? shelves[0];
  const fields = { queue: open.source.name, state: open.state, bytes: BODY_BYTES, ...pager.fields };
  return { shelves, open, messages: open.total > 0 ? await get("peek", fields) : [] };
}

export function showMessages({ shelves, open, messages }) {
  repeat(byId("shelves"), "shelf", shelves, (shelf) => shelf.title, (button, shelf) => {
    fill(button, { title: shelf.title, count: count(shelf.total) });
    button.ariaPressed = shelf === open;
    onPress(button, () => {
      chosen.title = shelf.title;
      pager.turnTo(0);
    });
  });
  repeat(root.querySelector("tbody"), "message-row", messages, (it) => it.id, (row, message) => {
    fill(row, { body: excerpt(message), note: note(message), age: span(message.age) });
    onPress(row.querySelector("button"), () => inspect(message, open));
  });
  fill(root, { empty: messages.length > 0 ? "" : "There are none." });
  pager.show(messages.length, open.total);
  byId("redrive-all").hidden = open.state !== "ready" || !messages.some((message) => message.death);
  onPress(byId("redrive-all"), () => redriveAll(open.source, open.origin));
}

function excerpt({ base64, body, size }) {
  return base64 ? `(${bytes(size)}, not text)` : body.slice(0, EXCERPT).trim() || "(blank)";
}

function note({ consumer, held_for, due_in, death, attempts }) {
  if (consumer !== null) return `Worker ${consumer} has held it for ${span(held_for)}`;
  if (due_in !== null) return `Due in ${span(due_in)}`;
  if (death) return `${words(death.reason)} in ${death.queue}${death.remark ? `: ${death.remark}` : ""}`;
  return attempts > 0 ? counted(attempts, "failed attempt") : "";
}

async function inspect(message, { source, state }) {
  const { id, death, body, size, base64, truncated, exchange, routing_key, properties, headers } = message;
  const cut = `. This is the first ${bytes(BODY_BYTES)}; fairlane peek --full shows the rest.`;
  fill(dialog, {
    title: `${death ? "Dead letter" : "Message"} ${id} in ${source.name}`,
    note: note(message),
    body,
    size: `${bytes(size)}${base64 ? ", shown in Base64" : ""}${truncated ? cut : ""}`,
  });
  dialog.dataset.tone = death ? "bad" : "";
  const facts = [
    ...Object.entries({ exchange, routing_key, ...properties }),
    ...Object.entries(headers).map(([name, value]) => [`header ${name}`, value]),
  ];
  repeat(dialog.querySelector("dl"), "fact", facts, ([name]) => name, (element, [name, value]) => {
    fill(element, { name, value: JSON.stringify(value) });
  });
  dialog.querySelector("[value=yes]").hidden = !death || state !== "ready";
  if (await ask(dialog)) await redriveOne(source, id);
}
