/** What a test asks for, and what the driver must know about an agent to do it. */

/**
 * @typedef {object} Script
 * @property {string} prompt
 * @property {Step[]} [calls] The model makes these in turn, and then answers "Done.".
 * @property {boolean} [compact] With its last call the model reports that its context is full.
 * @property {string} [server] The agent's name for Cairn's MCP server, if that is not `cairn`.
 * @property {string[]} [arguments] More flags for the agent.
 */

/**
 * `remember` and `search` hold the arguments of Cairn's tools. The others use the agent's own
 * tools, with paths from the current folder. `edit` replaces one whole line.
 *
 * @typedef {{remember: object} | {search: object} | {read: string} | {write: string}
 *   | {edit: Edit} | {shell: string}} Step
 * @typedef {{path: string, old: string, new: string}} Edit
 */

/**
 * A tool call. Text as input is for a tool that takes no JSON.
 *
 * @typedef {{name: string, namespace?: string, input: object | string}} Call
 */

/**
 * @typedef {object} Tools
 * @property {(server: string, tool: string, input: object) => Call} mcp
 * @property {(path: string) => Call} read
 * @property {(path: string, content: string) => Call} write
 * @property {(edit: Edit) => Call} edit
 * @property {(command: string) => Call} shell
 */

/**
 * @typedef {object} Agent
 * @property {import("./model.js").Dialect} dialect
 * @property {Tools} tools
 * @property {() => void} [prepare]
 * @property {(url: string, prompt: string) => Launch} launch Given the model's address.
 * @typedef {{program: string, args: string[], env: Record<string, string>}} Launch
 */

/**
 * @param {Step} step
 * @param {Tools} tools
 * @param {string} server
 * @returns {Call}
 */
export function toCall(step, tools, server) {
  if ("remember" in step) return tools.mcp(server, "remember", step.remember);
  if ("search" in step) return tools.mcp(server, "search_notes", step.search);
  if ("read" in step) return tools.read(step.read);
  if ("write" in step) return tools.write(step.write, "// New.\n");
  if ("edit" in step) return tools.edit(step.edit);
  if ("shell" in step) return tools.shell(step.shell);
  throw new Error(`unknown call: ${JSON.stringify(step)}`);
}
