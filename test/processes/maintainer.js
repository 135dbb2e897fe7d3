// `maintainer.js TABLE ID [hold]`: makes one commit with the `maintain` option, and has to exit by itself. With `hold`, it
// stops for good at its first query, which is a compaction's, and so while it holds the lease.
import { writeSync } from "node:fs";
import { createRuntime, writeTable } from "../../dist/index.js";

const [location, id, hold] = process.argv.slice(2);
function onEvent({ type }) {
  if (!hold || type !== "query") return;
  writeSync(1, "holding\n");
  process.kill(process.pid, "SIGSTOP");
}
await writeTable(location, [{ id: Number(id) }], { maintain: true, runtime: createRuntime({ onEvent }) });
