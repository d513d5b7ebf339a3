import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { googleContent } from "./dialects.js";
import { installed } from "./installed.js";

const SETTINGS = {
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  security: { auth: { selectedType: "gemini-api-key" } },
  telemetry: { enabled: false },
};

/**
 * These settings have no flags, and Gemini refuses a system settings file below a folder that
 * others can write to. So they are the project's for the length of the run, out of git's sight.
 */
function writeProjectSettings() {
  mkdirSync(".gemini");
  process.on("exit", () => rmSync(".gemini", { recursive: true }));
  writeFileSync(".gemini/.gitignore", "*\n");
  writeFileSync(".gemini/settings.json", JSON.stringify(SETTINGS));
}

/** @type {import("./script.js").Agent} */
export const gemini = {
  dialect: googleContent,
  tools: {
    mcp: (server, tool, input) => ({ name: `mcp_${server}_${tool}`, input }),
    read: (path) => ({ name: "read_file", input: { file_path: path } }),
    write: (path, content) => ({ name: "write_file", input: { file_path: path, content } }),
    edit: (edit) => ({
      name: "replace",
      input: {
        file_path: edit.path,
        instruction: "Change a line.",
        old_string: edit.old,
        new_string: edit.new,
      },
    }),
    shell: (command) => ({ name: "run_shell_command", input: { command } }),
  },
  prepare: writeProjectSettings,
  launch: (url, prompt) => ({
    program: process.execPath,
    args: [
      installed("node_modules/@google/gemini-cli/bundle/gemini.js"),
      `--prompt=${prompt}`,
      "--model=gemini-2.5-pro",
      "--approval-mode=yolo",
    ],
    env: {
      GOOGLE_GEMINI_BASE_URL: url,
      GEMINI_API_KEY: "dummy",
      GEMINI_CLI_NO_RELAUNCH: "true",
      GEMINI_CLI_TRUST_WORKSPACE: "true",
    },
  }),
};
