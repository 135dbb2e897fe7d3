// One process: `actor.js KIND ROLE RUN`, with the run's settings as JSON. It runs its kind of actor on both formats,
// until its parent says "finish". An error that reaches it ends it, and fails the soak.
import { ACTORS } from "./actors.js";
import { openLedger } from "./ledger.js";
import { openLake } from "./tables.js";
import { FORMATS } from "./workload.js";

const [kind, role, run] = [process.argv[2], process.argv[3], JSON.parse(process.argv[4])];
const finish = new AbortController();
process.on("disconnect", () => process.exit(1));
let requestsToLive = Infinity;
process.on("message", (message) => {
  if (message === "finish") finish.abort();
  else if (message === "measure") {
    globalThis.gc();
    process.send(process.memoryUsage());
  } else requestsToLive = message.killAtRequest;
});

const recordEvent = openLedger(run, `events-${kind}-${role}`);
function onEvent(event) {
  if (event.type === "request" && --requestsToLive === 0) process.kill(process.pid, "SIGKILL");
  if (event.type === "maintenance" || event.type === "warning") recordEvent(event);
}
// Compaction is left to the busy writers, whose indexes let it keep up.
const lake = await openLake(run, run.faultyS3, { onEvent, maintain: kind !== "slow" });
await Promise.all(
  FORMATS.map((format) =>
    ACTORS[kind]({ run, lake, format, role, name: `${kind}-${format}-${role}`, signal: finish.signal }),
  ),
);
await lake.options.runtime.close();
// The process must now end by itself.
process.channel.unref();
