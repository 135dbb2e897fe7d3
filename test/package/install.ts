import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { condaProgram } from "../support/conda.js";
import { npmProgram } from "../support/npm.js";

const execute = (cwd, program, ...args) => execFileSync(program, args, { cwd, stdio: ["ignore", "ignore", "inherit"] });

/** Installs Varve into an empty folder, beside a copy of the examples. Gives npm's warnings. */
export function install(folder, from) {
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  const args = [
    "install",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    "--prefer-offline",
    "--loglevel=warn",
    from,
  ];
  const { status, stderr } = spawnSync("npm", args, { cwd: folder, encoding: "utf8" });
  if (status !== 0) throw new Error(stderr);
  cpSync("examples", folder, { recursive: true });
  return stderr;
}

/** Gives the tests a `project` that has the packed file installed, and the path of the `newestNode`. */
export function setup({ provide }) {
  const project = mkdtempSync(join(tmpdir(), "varve-project-"));
  execute(".", "npm", "pack", "--loglevel=error", "--pack-destination", project);
  provide("installWarnings", install(project, join(project, readdirSync(project)[0])));
  provide("project", project);
  provide("newestNode", condaProgram("nodejs", "node"));
  // Installed here, so that two files of tests do not install it at once.
  provide("esbuild", npmProgram("esbuild", "0.28.2"));
  return () => rmSync(project, { recursive: true });
}
