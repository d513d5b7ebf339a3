import { resolve } from "node:path";
import { anthropicMessages } from "./dialects.js";
import { installed } from "./installed.js";

/** @type {import("./script.js").Agent} */
export const claudeCode = {
  dialect: anthropicMessages,
  tools: {
    mcp: (server, tool, input) => ({ name: `mcp__${server}__${tool}`, input }),
    read: (path) => ({ name: "Read", input: { file_path: resolve(path) } }),
    write: (path, content) => ({ name: "Write", input: { file_path: resolve(path), content } }),
    edit: (edit) => ({
      name: "Edit",
      input: { file_path: resolve(edit.path), old_string: edit.old, new_string: edit.new },
    }),
    shell: (command) => ({ name: "Bash", input: { command } }),
  },
  launch: (url, prompt) => ({
    program: installed(`node_modules/@anthropic-ai/claude-code-linux-${process.arch}/claude`),
    args: [
      "--print",
      prompt,
      "--allowedTools=Read,Write,Edit,Bash,mcp__cairn,mcp__plugin_cairn_cairn",
    ],
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    },
  }),
};
