// Stages a minute in the life of a small broker, and takes the picture in docs/dashboard.png.

import { setTimeout as sleep } from "node:timers/promises";

import { declare, numbered, publish, rejectNext, startBroker, startBrowser } from "./rig.js";

const SECONDS = 62;
const TICKS_PER_SECOND = 10;

const [broker, browser] = await Promise.all([startBroker(), startBrowser()]);
const channel = await broker.channel("web");
let isOver = false;

/** A worker that takes `pace` milliseconds over each job, and hangs after `hangsAt` seconds. */
async function work(queue, name, { prefetch, pace, hangsAt = Infinity }) {
  const own = await broker.channel(name);
  const start = performance.now();
  let last = Promise.resolve();
  await own.prefetch(prefetch);
  await own.consume(queue, (job) => {
    const isHung = () => performance.now() - start > 1000 * hangsAt;
    last = last.then(() => isOver || sleep(pace)).then(() => isOver || isHung() || own.ack(job));
  });
}

try {
  const rates = { thumbnails: 60, emails: 120, webhooks: 40, "search.index": 200, exports: 1 };
  await declare(channel, "thumbnails");
  for (const queue of ["emails", "webhooks", "search.index", "exports", "invoices"]) await channel.assertQueue(queue);
  const photo = (id) => JSON.stringify({ photo: `uploads/${id}.jpg`, width: 320 });
  const broken = numbered(3, (index) => photo(4071 + 13 * index));
  await publish(channel, "thumbnails", broken);
  for (const _ of broken) await rejectNext(channel, "thumbnails");

  await work("thumbnails", "resizer-1", { prefetch: 10, pace: 22, hangsAt: 34 });
  await work("thumbnails", "resizer-2", { prefetch: 10, pace: 32, hangsAt: 47 });
  await work("emails", "mailer-1", { prefetch: 20, pace: 7 });
  await work("webhooks", "hooks-1", { prefetch: 5, pace: 21 });
  await work("search.index", "indexer-1", { prefetch: 50, pace: 2 });
  await work("invoices", "billing-1", { prefetch: 1, pace: 100 });

  const page = await browser.newPage({ viewport: { width: 1280, height: 780 } });
  await page.goto(`${broker.dashboard}/#queue=thumbnails`);
  await page.getByRole("button", { name: "Dead letters" }).click();
  await page.mouse.move(0, 0);
  for (let tick = 0; tick < SECONDS * TICKS_PER_SECOND; tick++) {
    Object.entries(rates).forEach(([queue, rate], phase) => {
      const due = (rate / TICKS_PER_SECOND) * (1 + 0.3 * Math.sin(tick / 35 + phase)) + Math.random();
      for (let sent = 1; sent <= due; sent++) channel.sendToQueue(queue, Buffer.from(photo(5000 + tick)));
    });
    await sleep(1000 / TICKS_PER_SECOND);
  }
  await page.screenshot({ path: new URL("../../docs/dashboard.png", import.meta.url).pathname });
} finally {
  isOver = true;
  await Promise.all([browser.close(), broker.stop()]);
}
