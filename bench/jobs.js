import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

/** The inputs, the peers and the results. Git ignores it. */
export const CACHE = beside("../.cache/bench");
export const PYTHON = join(CACHE, "python", "bin", "python");

const PEERS = { delta: ["delta-rs", "delta_rs.py"], iceberg: ["PyIceberg", "py_iceberg.py"] };

/** The other programs in Python. */
const SCRIPTS = { polars: "polars_peer.py", extensions: "duckdb_extensions.py" };

export const peerName = (format) => PEERS[format][0];

/** Runs one job of a program in a process of its own, or in `writers` processes that start at the same moment. */
export async function runJob(parameters, nodeFlags = []) {
  const { writers = 1, cold } = parameters;
  const start = performance.now();
  const children = Array.from({ length: writers }, (_, writer) => launch({ ...parameters, writer }, nodeFlags));
  if (writers > 1) await Promise.all(children.map(({ lines }) => lines.next()));
  for (const { stdin } of children) stdin.end();
  await Promise.allSettled(children.map(({ ended }) => ended));
  const results = await Promise.all(children.map(resultOf));
  if (cold) return { mebibytes: results[0].mebibytes, units: 1, seconds: (performance.now() - start) / 1000 };
  if (writers === 1) return results[0];
  const [most, total] = [Math.max, (...values) => values.reduce((a, b) => a + b)];
  const over = (pick, name) => [name, pick(...results.map((result) => result[name]))];
  const figures = [over(most, "seconds"), over(most, "mebibytes"), over(total, "units"), over(total, "failed")];
  return { unit: results[0].unit, ...Object.fromEntries(figures) };
}

function launch(parameters, nodeFlags) {
  const { program, job, format, heapMebibytes } = parameters;
  const heap = heapMebibytes ? [`--max-old-space-size=${heapMebibytes}`] : [];
  const script = program === "peer" ? PEERS[format][1] : SCRIPTS[program];
  const [command, ...args] = script
    ? [PYTHON, beside(`programs/${script}`)]
    : [process.execPath, ...nodeFlags, ...heap, beside(`programs/${program}.js`)];
  // Node would parse the extra certificates at every start, and no job uses TLS.
  const env = { ...process.env, AWS_EC2_METADATA_DISABLED: "true", NODE_EXTRA_CA_CERTS: undefined };
  const child = spawn(command, [...args, JSON.stringify(parameters)], { env });
  let log = "";
  child.stderr.on("data", (text) => (log = (log + text).slice(-4000)));
  // A child that has died is reported below, with what it printed.
  child.stdin.on("error", () => {});
  const ended = once(child, "close").then(([status, signal]) => {
    if (status !== 0) return `The job ${job} of ${program} ended with ${signal ?? status}.\n${log}`;
  });
  return { stdin: child.stdin, lines: createInterface({ input: child.stdout })[Symbol.asyncIterator](), ended };
}

async function resultOf({ lines, ended }) {
  const failure = await ended;
  if (failure) throw new Error(failure);
  return JSON.parse((await lines.next()).value);
}
