// Asks the broker once a second while the page is in view, and hands the answers to its parts.

import { get, Refusal } from "./api.js";
import { showAbsence, showDetail } from "./detail.js";
import { visible } from "./format.js";
import { forgetAll, forgetOld } from "./history.js";
import { listQuery, showList } from "./list.js";
import { fetchMessages, showMessages } from "./messages.js";
import { chosenHost, chosenQueue, linkTo, refresh } from "./route.js";
import { showOffline, showSummary } from "./summary.js";
import { showWorkers } from "./workers.js";

const INTERVAL = 1000;
const [UNAUTHORIZED, FORBIDDEN, NOT_FOUND] = [401, 403, 404];

/** Counts the refreshes, so that an answer to any but the last is dropped. */
let round = 0;
let timer;
let host = chosenHost();

async function fetchQueue(queue) {
  if (queue === null) return { absence: "A queue shows up here as soon as a client declares it." };
  try {
    const detail = await get("queue", { queue });
    return { detail, messages: await fetchMessages(detail) };
  } catch (error) {
    if (![FORBIDDEN, NOT_FOUND].includes(error.status)) throw error;
    return { absence: `Nothing to show: ${error.message}.` };
  }
}

function show(overview, { absence, detail, messages }) {
  if (chosenQueue() === null && overview.queues.length > 0) location.replace(linkTo(overview.queues[0].name));
  document.title = detail ? `${visible(detail.queue.name)} · Fairlane` : "Fairlane";
  showSummary(overview);
  showList(overview);
  if (absence) return showAbsence(absence);
  showDetail(detail);
  showWorkers(detail);
  showMessages(messages);
}

async function update() {
  const own = ++round;
  clearTimeout(timer);
  if (document.hidden) return;
  if (host === chosenHost()) forgetOld();
  else forgetAll();
  host = chosenHost();
  try {
    const answers = await Promise.all([get("queues", listQuery()), fetchQueue(chosenQueue())]);
    if (own === round) show(...answers);
  } catch (error) {
    if (own !== round) return;
    // Asking again would bring the browser's login box back every second.
    if (error.status === UNAUTHORIZED) return showOffline("You are not logged in. Reload the page to log in.");
    showOffline(error instanceof Refusal ? `The broker says: ${error.message}.` : "The broker does not answer. Trying again…");
  }
  if (own === round) timer = setTimeout(update, INTERVAL);
}

for (const event of ["refresh", "hashchange", "visibilitychange"]) addEventListener(event, update);
refresh();
