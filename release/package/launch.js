import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

/**
 * Runs this system's build of a program in place of this process.
 * @param {string} name
 */
export function launch(name) {
  const system = `${process.platform}-${process.arch}`;
  const file = process.platform === "win32" ? `${name}.exe` : name;
  const program = fileURLToPath(new URL(`programs/${system}/${file}`, import.meta.url));
  const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
  // An MCP client stops its server by signalling this process.
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    process.on(signal, () => child.kill(signal));
  }
  child.on("exit", (status) => process.exit(status ?? 1));
  child.on("error", (error) => {
    console.error(`error: cannot run ${name} on ${system}: ${error.message}`);
    console.error("  next: build it with cargo, as Cairn's README says");
    process.exit(1);
  });
}
