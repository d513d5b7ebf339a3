// Written by `cairn setup opencode`.
//
// OpenCode has no command hooks. This plugin tells Cairn of each event in the shape that Claude
// Code uses, and gives Cairn's answer to the model.

import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";

const COMMAND = ["cairn", "hook", "opencode"];
const TIME_LIMIT_MS = 3000;

/**
 * The parts of OpenCode's plugin interface that are used here.
 *
 * @typedef {{id?: string, type: string, text?: string, synthetic?: boolean}} Part
 * @typedef {{id: string, sessionID: string, agent?: string, model?: object}} Message
 * @typedef {{output?: string, content?: Part[]}} ToolResult Tools from MCP fill `content`.
 * @typedef {{type: string, properties: {sessionID?: string, info?: {id: string, parentID?: string}}}} Event
 * @typedef {{session: {promptAsync(request: object): Promise<unknown>}}} Client
 */

/**
 * @typedef {object} Session
 * @property {"startup" | "compact"} [start] A start that Cairn has yet to hear of.
 * @property {Message} [prompt] The user's last message, until the turn is over.
 * @property {boolean} [continued] Whether Cairn has made this turn go on.
 * @property {boolean} [subagent]
 */

/**
 * Runs the command. Returns its text for the model, or "" if it has none or fails.
 *
 * @param {object} event
 * @param {string} cwd
 * @returns {Promise<string>}
 */
async function ask(event, cwd) {
  const [program = "", ...args] = COMMAND;
  try {
    const stdout = await new Promise((resolve, reject) => {
      const child = execFile(
        program,
        args,
        { cwd, timeout: TIME_LIMIT_MS, killSignal: "SIGKILL", windowsHide: true },
        (error, stdout) => (error ? reject(error) : resolve(stdout)),
      );
      child.stdin?.on("error", () => {}).end(JSON.stringify(event));
    });
    const answer = JSON.parse(stdout);
    const text =
      answer.decision === "block" ? answer.reason : answer.hookSpecificOutput.additionalContext;
    return typeof text === "string" ? text : "";
  } catch {
    return "";
  }
}

/**
 * Keeps a hook's failure from ending the user's turn.
 *
 * @template {unknown[]} Arguments
 * @param {(...args: Arguments) => Promise<void>} hook
 * @returns {(...args: Arguments) => Promise<void>}
 */
function harmless(hook) {
  return (...args) => hook(...args).catch(() => {});
}

/** @param {{client: Client, directory: string}} context */
export async function Cairn({ client, directory }) {
  /** @type {Map<string, Session>} */
  const sessions = new Map();

  /** @param {string} id */
  function session(id) {
    const known = sessions.get(id) ?? { start: "startup" };
    sessions.set(id, known);
    return known;
  }

  /**
   * @param {string} id
   * @param {string} name
   * @param {object} fields
   */
  function tell(id, name, fields) {
    return ask({ session_id: id, cwd: directory, hook_event_name: name, ...fields }, directory);
  }

  /**
   * A start has no message of its own, so its context goes with the next prompt or tool result.
   *
   * @param {string} id
   * @param {string} name
   * @param {object} fields
   */
  async function context(id, name, fields) {
    const source = session(id).start;
    session(id).start = undefined;
    const opening = source && (await tell(id, "SessionStart", { source }));
    return [opening, await tell(id, name, fields)].filter(Boolean).join("\n\n");
  }

  /**
   * @param {unknown} _input
   * @param {{message: Message, parts: Part[]}} output
   */
  async function onMessage(_input, { message, parts }) {
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
    if (typed.length === 0) return;
    const { id: messageID, sessionID } = message;
    Object.assign(session(sessionID), { prompt: message, continued: false });
    const prompt = typed.map((part) => part.text).join("\n");
    const text = await context(sessionID, "UserPromptSubmit", { prompt });
    if (!text) return;
    // Parts are ordered by their ids, and this one sorts just after the last.
    const id = `${parts.at(-1)?.id}${randomBytes(2).toString("hex")}`;
    const part = { id, messageID, sessionID, type: "text", text, synthetic: true };
    parts.push(part);
  }

  /**
   * @param {{tool: string, sessionID: string, args: unknown}} call
   * @param {ToolResult} result
   */
  async function onToolResult({ tool, sessionID, args }, result) {
    const fields = { tool_name: tool, tool_input: args, tool_response: result };
    const text = await context(sessionID, "PostToolUse", fields);
    if (!text) return;
    if (result.content) result.content.push({ type: "text", text });
    else result.output = `${result.output ?? ""}\n\n${text}`;
  }

  /** @param {string} id */
  async function onIdle(id) {
    const state = session(id);
    const { prompt, continued = false } = state;
    if (!prompt || state.subagent) return;
    state.prompt = undefined;
    const text = await tell(id, "Stop", { stop_hook_active: continued });
    // The user may have sent another prompt meanwhile.
    if (!text || continued || state.prompt) return;
    Object.assign(state, { prompt, continued: true });
    const parts = [{ type: "text", text, synthetic: true }];
    await client.session.promptAsync({
      path: { id },
      body: { agent: prompt.agent, model: prompt.model, parts },
    });
  }

  /** @param {{event: Event}} input */
  async function onEvent({ event: { type, properties } }) {
    const id = properties.sessionID ?? properties.info?.id;
    if (!id) return;
    if (type === "session.created") session(id).subagent = Boolean(properties.info?.parentID);
    if (type === "session.compacted") session(id).start = "compact";
    // A turn that failed, or that the user broke off, must stay ended.
    if (type === "session.error") session(id).prompt = undefined;
    if (type === "session.deleted") sessions.delete(id);
    if (type === "session.idle") await onIdle(id);
  }

  return {
    "chat.message": harmless(onMessage),
    "tool.execute.after": harmless(onToolResult),
    event: harmless(onEvent),
  };
}
