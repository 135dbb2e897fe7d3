import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { CACHE } from "./python.js";

/** Installs a package from npm unless it is there, and gives the path of its program. */
export function npmProgram(name, version, program = name) {
  const prefix = join(CACHE, name);
  const path = join(prefix, "node_modules", ".bin", program);
  if (!existsSync(path)) {
    const args = ["install", "--prefix", prefix, "--no-audit", "--no-fund", "--loglevel=error", `${name}@${version}`];
    execFileSync("npm", args, { stdio: ["ignore", "inherit", "inherit"] });
  }
  return path;
}
