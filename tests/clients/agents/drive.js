/**
 * Runs a coding agent once against a scripted model. Start it through `drive`.
 *
 * Usage: drive.js AGENT SCRIPT_JSON (see script.js)
 *
 * Prints {requests, status, output}: what the model was sent in the main conversation, the agent's
 * exit status (124 if it ran out of time), and what it printed.
 */

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { claudeCode } from "./claude-code.js";
import { codex } from "./codex.js";
import { gemini } from "./gemini.js";
import { serveModel } from "./model.js";
import { opencode } from "./opencode.js";
import { toCall } from "./script.js";

/** @import { Agent, Launch, Script } from "./script.js" */

/** @type {Record<string, Agent>} */
const AGENTS = { "claude-code": claudeCode, codex, gemini, opencode };
const TIME_LIMIT_MS = 90_000;
const TIMED_OUT = 124;
const LOOK_EVERY_MS = 20;

/** Unlike `os.networkInterfaces`, this lists those that are down or have no address too. */
function interfaces() {
  return readFileSync("/proc/net/dev", "utf8").match(/\S+(?=:)/g);
}

/** Agents name sockets and files after their process id, which is the same in every namespace. */
function privateFolders() {
  const folder = mkdtempSync(join(tmpdir(), "agent-"));
  process.on("exit", () => rmSync(folder, { recursive: true, maxRetries: 3 }));
  return { TMPDIR: folder, XDG_RUNTIME_DIR: folder, CLAUDE_CODE_TMPDIR: folder };
}

/**
 * @param {Launch} launch
 * @param {string[]} more
 */
async function run({ program, args, env }, more) {
  const child = spawn(program, [...args, ...more], {
    env: { ...process.env, ...privateFolders(), ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      output += text;
    });
  }
  const closed = once(child, "close").then(([code]) => code ?? 1);
  const status = await Promise.race([closed, setTimeout(TIME_LIMIT_MS, TIMED_OUT)]);
  return { status, output };
}

/** Whether a sync that a hook started is still running. */
function isSyncing() {
  return readdirSync("/proc").some((name) => {
    try {
      return readFileSync(`/proc/${name}/cmdline`, "utf8").split("\0")[1] === "catch-up";
    } catch {
      return false;
    }
  });
}

assert.deepEqual(
  interfaces(),
  ["lo"],
  "an agent may run only where loopback is the only interface",
);
const [name = "", text = ""] = process.argv.slice(2);
const agent = AGENTS[name];
assert.ok(agent, `usage: drive (${Object.keys(AGENTS).join(" | ")}) SCRIPT_JSON`);
/** @type {Script} */
const script = JSON.parse(text);

const calls = (script.calls ?? []).map((step) =>
  toCall(step, agent.tools, script.server ?? "cairn"),
);
const { url, requests } = await serveModel(agent.dialect, calls, script.compact ?? false);
agent.prepare?.();
const result = await run(agent.launch(url, script.prompt), script.arguments ?? []);
// A client kills its MCP server within a second, so a hook's sync is meant to outlive both. It ends
// by itself, and the end of this namespace must not cut it short.
while (isSyncing()) {
  await setTimeout(LOOK_EVERY_MS);
}
process.stdout.write(`${JSON.stringify({ requests, ...result })}\n`, () => process.exit());
