import { resolve } from "node:path";
import { openaiChat } from "./dialects.js";
import { installed } from "./installed.js";

/** @param {string} url */
function settings(url) {
  const scripted = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: `${url}/v1`, apiKey: "dummy" },
    models: { model: { tool_call: true, limit: { context: 200_000, output: 8000 } } },
  };
  return { provider: { scripted }, permission: "allow", share: "disabled" };
}

/** @type {import("./script.js").Agent} */
export const opencode = {
  dialect: openaiChat,
  tools: {
    mcp: (server, tool, input) => ({ name: `${server}_${tool}`, input }),
    read: (path) => ({ name: "read", input: { filePath: resolve(path) } }),
    write: (path, content) => ({ name: "write", input: { filePath: resolve(path), content } }),
    edit: (edit) => ({
      name: "edit",
      input: { filePath: resolve(edit.path), oldString: edit.old, newString: edit.new },
    }),
    shell: (command) => ({ name: "bash", input: { command, description: "Runs a command" } }),
  },
  launch: (url, prompt) => ({
    program: installed(`node_modules/opencode-linux-${process.arch}/bin/opencode`),
    args: ["run", prompt, "--model=scripted/model"],
    env: {
      OPENCODE_CONFIG_CONTENT: JSON.stringify(settings(url)),
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      npm_config_offline: "true",
    },
  }),
};
