/**
 * An agent's round of work, through the official TypeScript SDK.
 *
 * Usage: client.js (legacy | modern) (URL | PROGRAM ARGUMENT...)
 *
 * The notebook must have one open conflict. The SDK holds every result to its tool's output schema.
 */

import assert from "node:assert/strict";
import {
  Client,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const MODERN = "2026-07-28";
const PLAN = "cairn://plan.md";

interface Identified {
  id: string;
}

interface Note {
  body: string;
  superseded_by: string[];
}

function transport(target: string, args: string[]): Transport {
  if (target.startsWith("http://")) {
    const headers = { Authorization: `Bearer ${process.env.CAIRN_TOKEN}` };
    return new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers } });
  }
  const env = process.env as Record<string, string>;
  return new StdioClientTransport({ command: target, args, env });
}

async function call<T>(client: Client, name: string, args: Record<string, unknown>): Promise<T> {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result));
  return result.structuredContent as T;
}

async function correctAFact(client: Client): Promise<void> {
  const fact = { title: "Deploys need the VPN", body: "Connect first.\n" };
  const old = await call<Identified>(client, "remember", fact);
  const { hits } = await call<{ hits: Identified[] }>(client, "search_notes", { query: "deploy" });
  const found = hits.map((hit) => hit.id);
  assert.deepEqual(found, [old.id]);

  const correction = { title: "Deploys need no VPN", supersedes: [old.id] };
  const current = await call<Identified>(client, "remember", correction);
  const note = await call<Note>(client, "read_note", { ref: old.id });
  assert.deepEqual([note.body, note.superseded_by], [fact.body, [current.id]]);
  const edit = { ref: old.id, op: "append", text: "No" };
  assert.ok((await client.callTool({ name: "edit_note", arguments: edit })).isError);
}

async function settleThePlan(client: Client): Promise<void> {
  const { conflicts } = await call<{ conflicts: Identified[] }>(client, "list_conflicts", {});
  await call(client, "resolve_conflict", { id: conflicts[0]?.id, text: "Ship on Wednesday\n" });
  await call(client, "edit_note", { ref: "plan.md", op: "append", text: "Agreed.", publish: true });

  const [page] = (await client.readResource({ uri: PLAN })).contents;
  assert.ok(page && "text" in page && page.text.includes("Agreed."));
}

const [era, target = "", ...args] = process.argv.slice(2);
const mode = era === "legacy" ? "legacy" : "auto";
const client = new Client({ name: "typescript", version: "1" }, { versionNegotiation: { mode } });
const updated = new Promise<string>((resolve) => {
  client.setNotificationHandler("notifications/resources/updated", (it) => resolve(it.params.uri));
});

await client.connect(transport(target, args));
try {
  assert.equal(client.getNegotiatedProtocolVersion() === MODERN, era === "modern");
  await client.listTools();
  await (era === "legacy"
    ? client.subscribeResource({ uri: PLAN })
    : client.listen({ resourceSubscriptions: [PLAN] }));
  await correctAFact(client);
  await settleThePlan(client);
  assert.equal(await updated, PLAN);
} finally {
  await client.close();
}
