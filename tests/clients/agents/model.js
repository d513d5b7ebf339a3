/** A model server on loopback that follows a script. */

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** @import { Call } from "./script.js" */

/**
 * One model API.
 *
 * @typedef {object} Dialect
 * @property {RegExp} path Where a streamed answer is asked for.
 * @property {(id: string, call: Call, tokens: number) => Event[]} call Reports `tokens` in use.
 * @property {(id: string, text: string) => Event[]} say
 * @typedef {{type?: string, [key: string]: unknown}} Event
 */

const FULL_CONTEXT = 990_000;

/** @param {Event} event */
function frame(event) {
  return `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

/**
 * Answers the main conversation with `calls`, and collects its requests. A request that offers no
 * tools is a side errand, such as finding a title.
 *
 * @param {Dialect} dialect
 * @param {Call[]} calls
 * @param {boolean} compact Whether the last call fills the context.
 */
export async function serveModel(dialect, calls, compact) {
  /** @type {object[]} */
  const requests = [];
  let answers = 0;

  const server = createServer(async (request, response) => {
    if (request.method !== "POST" || !dialect.path.test(request.url ?? "")) {
      response.writeHead(404).end();
      return;
    }
    const body = /** @type {{tools?: unknown[]}} */ (await json(request));
    const call = body.tools?.length ? calls[requests.push(body) - 1] : undefined;
    const id = `answer_${++answers}`;
    const tokens = compact && call === calls.at(-1) ? FULL_CONTEXT : 1;
    const events = call ? dialect.call(id, call, tokens) : dialect.say(id, "Done.");
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map(frame).join(""));
  });

  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}`, requests };
}
