// A broker of its own for each test, a stock client, and a browser.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

import amqp from "amqplib";
import { chromium } from "playwright-core";

/** Starts the binary in `FAIRLANE_BIN` on free loopback ports. */
export async function startBroker(...more) {
  const options = ["--in-memory", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log", "error"];
  const stdio = ["ignore", "pipe", "inherit"];
  const child = spawn(process.env.FAIRLANE_BIN, ["serve", ...options, ...more], { stdio });
  const exited = once(child, "exit");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const nextAddress = async () => (await lines.next()).value.split(" ").at(-1);
  const [url, dashboard] = [await nextAddress(), await nextAddress()];
  return {
    dashboard,
    /** A channel with confirms, on a new connection called `name`. */
    async channel(name) {
      const connection = await amqp.connect(url, { noDelay: true, clientProperties: { connection_name: name } });
      // Each connection ends when its broker is stopped.
      connection.on("error", () => {});
      return connection.createConfirmChannel();
    },
    async stop() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}

/** Starts the browser in `CHROMIUM`, or else the `chromium` on the path. */
export function startBrowser(...args) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", ...args] });
}

/** Declares `queue`, and `QUEUE.dead` for its dead letters. */
export async function declare(channel, queue) {
  await channel.assertQueue(`${queue}.dead`);
  await channel.assertQueue(queue, { deadLetterExchange: "", deadLetterRoutingKey: `${queue}.dead` });
}

export async function publish(channel, queue, bodies, options) {
  for (const body of bodies) channel.sendToQueue(queue, Buffer.from(body), options);
  await channel.waitForConfirms();
}

/** Rejects the next message of `queue`. */
export async function rejectNext(channel, queue) {
  channel.reject(await channel.get(queue), false);
  await channel.checkQueue(queue);
}

export const numbered = (count, name) => Array.from({ length: count }, (_, index) => name(index));
