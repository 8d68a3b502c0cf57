// The dashboard, as an operator uses it. Pictures of each step go to the folder in `SCREENSHOTS`.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";

import { declare, numbered, publish, rejectNext, startBroker, startBrowser } from "./rig.js";

const MARKUP = `<img src=x onerror="document.title='run'"><script>document.title='run'</script><b>bold</b>`;

// The name stands for a site whose owner has pointed it at the operator's own machine.
const browser = await startBrowser("--host-resolver-rules=MAP rebound.test 127.0.0.1");
after(() => browser.close());

/** A broker, a channel and a page, which must throw nothing and load nothing from elsewhere. */
async function stage(t, options) {
  const broker = await startBroker();
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  const mistakes = [];
  page.on("pageerror", (error) => mistakes.push(error.message));
  page.on("request", (it) => it.url().startsWith(broker.dashboard) || mistakes.push(it.url()));
  t.after(async () => {
    await page.close();
    await broker.stop();
    assert.deepEqual(mistakes, []);
  });
  const open = (queue) => page.goto(`${broker.dashboard}/#${new URLSearchParams(queue && { queue })}`);
  const press = (name, within = page) => within.getByRole("button", { name }).click();
  const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const picture = (name) => process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  return { broker, page, open, press, sees, picture, channel: await broker.channel("test") };
}

test("a queue fills, and a dead letter of HTML is read, redriven and done", async (t) => {
  const { broker, page, open, press, sees, picture, channel } = await stage(t);
  await open();
  await sees("#list", "There are no queues yet.");
  await picture("empty");

  await declare(channel, "jobs");
  await publish(channel, "jobs", [MARKUP], { headers: { [MARKUP]: MARKUP } });
  await sees("#detail [data-text=ready]", /^1$/);
  await publish(channel, "jobs", numbered(1500, String));
  await sees("#detail [data-text=ready]", /^1,501$/);
  await sees("#list tr", /jobs\s*no consumer\s*1,501/);
  await sees("#verdicts", "1501 messages are waiting, and the queue has no consumer.");
  await picture("filled");

  await rejectNext(channel, "jobs");
  const [worker, done] = [await broker.channel("worker"), []];
  await worker.consume("jobs", (job) => {
    done.push(job.content.toString());
    worker.ack(job);
  });
  await sees("#verdicts", "Nothing is holding its messages up.");
  await press("Dead letters 1");
  await sees("#messages tr", "rejected in jobs");
  await press(MARKUP);
  const dialog = page.getByRole("dialog");
  assert.equal(await dialog.locator("pre").textContent(), MARKUP);
  assert.equal(await page.locator("body :is(b, script, img:not([src='icon.svg']))").count(), 0);
  await picture("dead-letter");

  await press("Redrive", dialog);
  await sees("#toast", "Moved 1 message back.");
  await sees("#shelves", /Ready 0\s*Unacked 0\s*Delayed 0\s*Dead letters 0/);
  assert.deepEqual([done.length, done.at(-1)], [1501, MARKUP]);
  assert.equal(await page.title(), "jobs · Fairlane");
});

test("a stuck worker is shown with its share and window, and is released", async (t) => {
  const { broker, page, open, press, sees, picture, channel } = await stage(t, { colorScheme: "dark" });
  const queue = `${MARKUP}\u202e&#=`;
  await channel.assertQueue(queue);
  for (const [name, prefetch] of [[MARKUP, 3], ["small", 1]]) {
    const worker = await broker.channel(name);
    await worker.prefetch(prefetch);
    await worker.consume(queue, () => {});
  }
  await publish(channel, queue, numbered(6, String));
  await open();
  await sees("#queue-name", `${MARKUP}\\u{202e}&#=`);
  await sees("#verdicts", "every consumer is at its prefetch");
  await sees("#workers tr", /small.*25%\s*1\/1/s);
  await sees("#workers tr", /bold.*75%\s*3\/3/s);
  assert.equal(await page.locator("body b").count(), 0);
  const background = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.ok(background.match(/\d+/g).every((level) => level < 64), `${background} is not dark`);
  await picture("dark");

  await press("Release…", page.locator("#workers tr", { hasText: "bold" }));
  await sees("#question", "This takes back 3 messages.");
  await press("Release", page.getByRole("dialog"));
  await sees("#toast", "Released 3 messages.");
  assert.equal((await channel.checkQueue(queue)).messageCount, 5);
  await page.setViewportSize({ width: 400, height: 1100 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
  await picture("narrow");
});

test("redriving all and purging ask first", async (t) => {
  const { page, open, press, sees, picture, channel } = await stage(t);
  await declare(channel, "jobs");
  await publish(channel, "jobs", ["a", "b"]);
  await rejectNext(channel, "jobs");
  await rejectNext(channel, "jobs");
  await open("jobs.dead");
  await press("Redrive all…");
  await press("Redrive", page.getByRole("dialog"));
  await sees("#toast", "Moved 2 messages back.");

  await page.getByRole("link", { name: "jobs", exact: true }).click();
  await sees("#queue-name", /^jobs$/);
  await press("Purge…");
  await picture("question");
  await press("Cancel");
  await press("Pause");
  await sees("#verdicts", "The queue is paused, and 2 messages are waiting.");
  await press("Purge…");
  await press("Purge", page.getByRole("dialog"));
  await sees("#toast", "Purged 2 messages.");
});

test("one of 10,000 queues is found and paused with the keyboard alone", async (t) => {
  const { page, open, sees, picture, channel } = await stage(t);
  await Promise.all(numbered(10_000, (index) => channel.assertQueue(`tenant.${String(index).padStart(4, "0")}`)));
  await publish(channel, "tenant.9000", ["waiting"]);
  await open();
  await sees("#list .pager", "1–50 of 10,000");
  await sees("#list tbody tr:first-child", /tenant.9000\s*no consumer/);
  assert.equal(await page.locator("#list tbody tr").count(), 50);
  await page.getByRole("button", { name: "Next queues" }).press("Enter");
  await sees("#list tbody tr:first-child", "tenant.0049");
  await picture("many");

  await page.keyboard.type("/T.777");
  await page.waitForFunction(() => document.querySelectorAll("#list tbody tr").length === 10);
  for (const key of ["ArrowDown", "End", "ArrowUp", "Enter"]) await page.keyboard.press(key);
  await sees("#queue-name", "tenant.7778");
  // The queue moves to the top of the list, and the focus goes with it.
  await publish(channel, "tenant.7778", ["waiting"]);
  await sees("#list tbody tr:first-child a:focus", "tenant.7778");
  await picture("keyboard");
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await sees("#verdicts", "The queue is paused");
  await sees("button:focus", "Resume");
});

test("the page says when its queue, and then its broker, is gone", async (t) => {
  const { broker, open, sees, channel } = await stage(t);
  await channel.assertQueue("jobs");
  await open("jobs");
  await sees("#verdicts", "Nothing is holding its messages up.");
  await channel.deleteQueue("jobs");
  await sees("#absent", 'there is no queue "jobs"');
  await broker.stop();
  await sees("#alarm", "The broker does not answer.");
});

test("another site in the same browser can neither read nor change anything", async (t) => {
  const { broker, channel } = await stage(t);
  await channel.assertQueue("jobs");
  await publish(channel, "jobs", ["secret"]);
  const site = createServer((_, response) => response.setHeader("content-type", "text/html").end("<body>"));
  await once(site.listen(0, "127.0.0.1"), "listening");
  const page = await browser.newPage();
  t.after(() => page.close().then(() => site.close()));
  await page.goto(`http://127.0.0.1:${site.address().port}`);

  const [peek, purge] = ["peek", "purge"].map((name) => `${broker.dashboard}/api/${name}?queue=jobs`);
  const fetched = (address, options) => page.evaluate(([a, o]) => fetch(a, o).then((it) => it.text(), () => "refused"), [address, options]);
  assert.equal(await fetched(peek), "refused");
  assert.equal(await fetched(purge, { method: "POST", mode: "no-cors" }), "refused");
  const answer = page.waitForResponse(purge);
  await page.evaluate((action) => {
    document.body.appendChild(Object.assign(document.createElement("form"), { method: "POST", action })).submit();
  }, purge);
  assert.equal((await answer).status(), 403);
  await page.waitForURL(purge);

  const rebound = await page.goto(peek.replace("127.0.0.1", "rebound.test"));
  assert.equal(rebound.status(), 421);
  assert.equal((await channel.checkQueue("jobs")).messageCount, 1);
});
