// The top of the page: the virtual host, its totals, and what is wrong with the broker as a whole.

import { byId, fill, repeat, setText } from "./dom.js";
import { bytes, count, rate } from "./format.js";
import { record } from "./history.js";
import { linkTo } from "./route.js";

const [root, hosts, alarm] = ["summary", "virtual-host", "alarm"].map(byId);

export function showSummary({ totals, memory, memory_budget, blocked, virtual_host, virtual_hosts }) {
  const latest = record("totals", {}, { in: totals.published, done: totals.acked }).at(-1);
  fill(root, {
    ready: count(totals.ready),
    unacked: count(totals.unacked),
    in: rate(latest.in),
    done: rate(latest.done),
    consumers: count(totals.consumers),
    memory: bytes(memory),
    budget: `of ${bytes(memory_budget)}`,
  });
  repeat(hosts, "choice", virtual_hosts, String, (option, name) => {
    fill(option, { name });
    option.value = name;
  });
  if (hosts.value !== virtual_host) hosts.value = virtual_host;
  hosts.hidden = virtual_hosts.length < 2;
  document.body.classList.remove("offline");
  setText(alarm, blocked ? `${blocked.explanation} ${blocked.advice}` : "");
}

export function showOffline(reason) {
  document.body.classList.add("offline");
  setText(alarm, reason);
}

hosts.onchange = () => (location.hash = linkTo(null, hosts.value));
