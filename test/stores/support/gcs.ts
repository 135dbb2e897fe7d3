import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { condaProgram } from "../../support/conda.js";
import { CACHE } from "../../support/python.js";
import { freePort, startServer } from "./processes.js";

const VERSION = "1.56.1";

/** Builds fake-gcs-server with Go unless it is there, and starts it on loopback with one empty bucket. */
export async function startGcs() {
  const folder = join(CACHE, `fake-gcs-server-${VERSION}`);
  const program = join(folder, "fake-gcs-server");
  if (!existsSync(program)) {
    // Leaving out optimization and debugging data shortens the build.
    const args = ["install", "-ldflags=-s -w", "-gcflags=all=-N -l", `github.com/fsouza/fake-gcs-server@v${VERSION}`];
    execFileSync(condaProgram("go", "go"), args, {
      env: { ...process.env, GOBIN: folder, CGO_ENABLED: "0" },
      stdio: "inherit",
    });
  }
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  const flags = `-scheme http -host 127.0.0.1 -port ${port} -backend memory -log-level error`;
  const args = () => [...flags.split(" "), "-external-url", endpoint, "-public-host", `127.0.0.1:${port}`];
  const { stop } = await startServer(program, args, { readyAt: `${endpoint}/_internal/healthcheck` });
  await fetch(`${endpoint}/storage/v1/b`, { method: "POST", body: JSON.stringify({ name: "lake" }) });
  return { root: "gs://lake", storage: { gcs: { endpoint, anonymous: true } }, stop };
}
