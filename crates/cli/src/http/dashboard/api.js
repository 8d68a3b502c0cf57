// The broker's HTTP API.

import { chosenHost, encode } from "./route.js";

/** A broker that takes longer over a question is reported as not answering. */
const PATIENCE = 10_000;

/** The broker answered, and said no. */
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function request(operation, fields, options) {
  // `fetch` refuses an address with a password in it, which the page's own may have.
  const page = location.origin + location.pathname;
  const address = new URL(`api/${operation}?${encode({ vhost: chosenHost(), ...fields })}`, page);
  const response = await fetch(address, options);
  if (!response.ok) throw new Refusal((await response.json()).error, response.status);
  return response;
}

export async function get(operation, fields) {
  return (await request(operation, fields, { signal: AbortSignal.timeout(PATIENCE) })).json();
}

export async function post(operation, fields) {
  return (await request(operation, fields, { method: "POST" })).json();
}

/** Runs a long operation, whose answer is a line of JSON for each step. */
export async function follow(operation, fields, onProgress) {
  const response = await request(operation, fields, { method: "POST" });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const { progress, done, error } of lines.map((line) => JSON.parse(line))) {
      if (error) throw new Refusal(error);
      if (done) return done;
      onProgress(progress);
    }
  }
  throw new Error("the broker ended its answer early");
}
