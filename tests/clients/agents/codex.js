import { openaiResponses } from "./dialects.js";
import { installed } from "./installed.js";

/** @param {string} cmd */
function shell(cmd) {
  return { name: "exec_command", input: { cmd, login: false } };
}

/** @param {string[]} lines */
function patch(...lines) {
  return {
    name: "apply_patch",
    input: ["*** Begin Patch", ...lines, "*** End Patch\n"].join("\n"),
  };
}

/** @param {string} url */
function settings(url) {
  return [
    // Codex offers `apply_patch` only to a model that it knows.
    'model="gpt-5.5"',
    'model_provider="scripted"',
    `model_providers.scripted={name="scripted",base_url="${url}/v1",wire_api="responses"}`,
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    'otel.metrics_exporter="none"',
  ];
}

/** @type {import("./script.js").Agent} */
export const codex = {
  dialect: openaiResponses,
  tools: {
    mcp: (server, name, input) => ({ namespace: `mcp__${server}`, name, input }),
    read: (path) => shell(`cat ${path}`),
    write: (path, content) => patch(`*** Add File: ${path}`, `+${content.trimEnd()}`),
    edit: (edit) => patch(`*** Update File: ${edit.path}`, "@@", `-${edit.old}`, `+${edit.new}`),
    shell,
  },
  launch: (url, prompt) => ({
    program: process.execPath,
    args: [
      installed("node_modules/@openai/codex/bin/codex.js"),
      "exec",
      prompt,
      "--dangerously-bypass-approvals-and-sandbox",
      "--dangerously-bypass-hook-trust",
      ...settings(url).map((setting) => `--config=${setting}`),
    ],
    env: {},
  }),
};
