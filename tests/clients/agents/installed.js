import { fileURLToPath } from "node:url";

/**
 * The path of a file beside the driver.
 *
 * @param {string} path
 */
export function installed(path) {
  return fileURLToPath(new URL(path, import.meta.url));
}
