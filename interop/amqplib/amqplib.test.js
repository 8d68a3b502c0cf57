import assert from "node:assert/strict";
import { once } from "node:events";
import test from "node:test";

import amqp from "amqplib";

/** A confirming channel on a connection that closes when the test ends. */
async function open(t) {
  const connection = await amqp.connect(process.env.AMQP_URL);
  t.after(() => connection.close());
  return connection.createConfirmChannel();
}

async function declare(channel, options = {}) {
  return (await channel.assertQueue("", { exclusive: true, ...options })).queue;
}

/** Consumes and acks `count` messages. */
function take(channel, queue, count) {
  const messages = [];
  return new Promise((resolve, reject) => {
    const onMessage = (message) => {
      channel.ack(message);
      if (messages.push(message) === count) resolve(messages);
    };
    channel.consume(queue, onMessage).catch(reject);
  });
}

test("confirmed jobs arrive in order, large ones too", async (t) => {
  const channel = await open(t);
  const queue = await declare(channel);
  const bodies = Array.from({ length: 500 }, (_, n) => Buffer.alloc(n % 100 ? n : 300_000, n));
  for (const body of bodies) channel.sendToQueue(queue, body, { persistent: true });
  await channel.waitForConfirms();
  await channel.prefetch(7);
  const messages = await take(channel, queue, bodies.length);
  assert.deepEqual(messages.map((message) => message.content), bodies);
});

test("a rejected job is dead-lettered with its history", async (t) => {
  const channel = await open(t);
  const dead = await declare(channel);
  const queue = await declare(channel, { deadLetterExchange: "", deadLetterRoutingKey: dead });
  channel.sendToQueue(queue, Buffer.from("job"), { headers: { tenant: "a" } });
  await channel.waitForConfirms();
  channel.nack(await channel.get(queue), false, false);
  const [{ properties }] = await take(channel, dead, 1);
  const [death] = properties.headers["x-death"];
  assert.deepEqual([properties.headers.tenant, death.queue, death.reason, death.count], ["a", queue, "rejected", 1]);
});

test("a request is answered by direct reply-to", async (t) => {
  const [server, client] = [await open(t), await open(t)];
  const queue = await declare(server);
  const replyTo = "amq.rabbitmq.reply-to";
  await client.consume(replyTo, (reply) => client.emit("reply", reply), { noAck: true });
  client.sendToQueue(queue, Buffer.from("ping"), { replyTo, correlationId: "7" });
  const [{ properties }] = await take(server, queue, 1);
  server.sendToQueue(properties.replyTo, Buffer.from("pong"), { correlationId: properties.correlationId });
  const [reply] = await once(client, "reply");
  assert.deepEqual([String(reply.content), reply.properties.correlationId], ["pong", "7"]);
});

test("an unroutable mandatory message comes back", async (t) => {
  const channel = await open(t);
  channel.publish("amq.topic", "nobody.listens", Buffer.from("job"), { mandatory: true });
  const [returned] = await once(channel, "return");
  assert.equal(returned.fields.replyCode, 312);
});

test("deleting a queue cancels its consumer", async (t) => {
  const channel = await open(t);
  const queue = await declare(channel);
  await channel.consume(queue, (message) => channel.emit("consumed", message));
  const [[message]] = await Promise.all([once(channel, "consumed"), channel.deleteQueue(queue)]);
  assert.equal(message, null);
});

test("checking a missing queue is a channel error", async (t) => {
  const channel = await open(t);
  const closed = once(channel, "error");
  await assert.rejects(channel.checkQueue("amqplib.missing"), { code: 404 });
  await closed;
});
