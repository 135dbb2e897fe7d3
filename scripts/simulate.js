// Runs test/simulation/long-run/ from a bundle. Under the test runner, every use of an import is a call to a getter.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { build } from "rolldown";

/** Most objects die within their schedule, so a large young generation saves most of the collector's work. */
const FLAGS = ["--min-semi-space-size=32", "--max-semi-space-size=32", "--single-threaded-gc"];

// Inside the project, so that the bundle finds the installed packages. A run is not disturbed by edits or other runs.
mkdirSync(".cache", { recursive: true });
const dir = mkdtempSync(".cache/simulation-");
try {
  for (const name of ["main", "worker"]) {
    await build({
      input: `test/simulation/long-run/${name}.ts`,
      platform: "node",
      external: [/^@duckdb\//, /^apache-arrow$/, /^@aws-/, /^@azure\//, /^@smithy\//],
      // One file, since loading a chunk takes real time, which the scheduler does not wait for.
      output: { dir, codeSplitting: false },
    });
  }
  const { status } = spawnSync(process.execPath, [...FLAGS, `${dir}/main.js`], { stdio: "inherit" });
  process.exitCode = status ?? 1;
} finally {
  rmSync(dir, { recursive: true });
}
