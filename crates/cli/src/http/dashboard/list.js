// The list of queues. The broker searches, sorts and cuts it, so its length costs the page nothing.

import { draw } from "./charts.js";
import { byId, fill, repeat } from "./dom.js";
import { count, counted, exact, rate, toneOf, visible, words } from "./format.js";
import { recordQueue } from "./history.js";
import { Pager } from "./pager.js";
import { chosenQueue, linkTo } from "./route.js";

const [root, search, sort] = ["list", "search", "sort"].map(byId);
const rows = root.querySelector("tbody");
const pager = new Pager(root, 50);
const links = () => [...rows.querySelectorAll("a")];

export const listQuery = () => ({ search: search.value, sort: sort.value, ...pager.fields });

export function showList({ queues, matching, totals }) {
  repeat(rows, "queue-row", queues, (queue) => queue.name, showRow);
  // The list is one stop for the Tab key, and the arrow keys move within it.
  const all = links();
  const stop = all.find((link) => link.matches(":focus")) ?? all.find((link) => link.ariaCurrent === "true") ?? all[0];
  all.forEach((link) => (link.tabIndex = link === stop ? 0 : -1));
  pager.show(queues.length, matching);
  const none = totals.queues > 0 ? "No queue has that in its name." : "There are no queues yet.";
  fill(root, {
    trouble: totals.in_trouble > 0 ? `${exact(totals.in_trouble)} of ${exact(totals.queues)} in trouble` : "",
    empty: matching > 0 ? "" : none,
  });
}

function showRow(row, queue) {
  const samples = recordQueue(queue);
  const link = row.querySelector("a");
  link.href = linkTo(queue.name);
  link.title = visible(queue.name);
  link.ariaCurrent = queue.name === chosenQueue();
  row.dataset.tone = queue.cause ? toneOf(queue.cause) : "";
  fill(row, {
    name: queue.name,
    state: queue.cause ? words(queue.cause) : counted(queue.consumers, "consumer"),
    ready: count(queue.ready),
    in: rate(samples.at(-1).in),
    done: rate(samples.at(-1).done),
  });
  // Less than a second's work is no backlog, and should not look like one.
  draw(row.querySelector("svg"), samples, ["depth"], Math.max(1, ...samples.map((sample) => sample.done ?? 0)));
}

search.oninput = sort.onchange = () => pager.turnTo(0);

root.addEventListener("keydown", (event) => {
  const stops = [search, ...links()];
  const at = stops.indexOf(event.target);
  const moves = at > 0 ? { ArrowDown: at + 1, ArrowUp: at - 1, Home: 1, End: stops.length - 1 } : { ArrowDown: 1 };
  if (at >= 0 && event.key in moves) {
    event.preventDefault();
    stops[moves[event.key]]?.focus();
  } else if (at === 0 && event.key === "Enter") {
    stops[1]?.click();
  }
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
    search.select();
  }
});
