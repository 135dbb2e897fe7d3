import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { join } from "node:path";
import { afterEach, expect, it, onTestFinished, vi } from "vitest";
import { connect, createRuntime } from "../../src/index.js";
import { parseSize } from "../../src/runtime/sizes.js";
import { FORMATS, tempFolder } from "../support/tables.js";

afterEach(() => vi.unstubAllEnvs());

async function lakeWith(options) {
  const runtime = createRuntime(options);
  onTestFinished(() => runtime.close());
  return connect({ runtime });
}

it("sizes are read as people write them", () => {
  const sizes = ["256MiB", "1.5GB", "512 mb", "1024", "2Gi", "", "MB", "-1GB", "1e9", "5 parsecs"];
  expect(sizes.map(parseSize)).toEqual([2 ** 28, 1.5e9, 512e6, 1024, 2 ** 31, ...Array(5).fill(undefined)]);
});

it("an option overrides its variable, and both reach the engine", async () => {
  vi.stubEnv("VARVE_MEMORY_LIMIT", "128MiB").stubEnv("VARVE_THREADS", "many");
  const lake = await lakeWith({ threads: 3 });
  expect(await lake.sql("SELECT current_setting('memory_limit') m, current_setting('threads')::INT t")).toEqual([
    { m: "128.0 MiB", t: 3 },
  ]);
  expect(() => createRuntime()).toThrow('VARVE_THREADS must be a whole number from 1 to 1024, not "many".');
});

it.each(FORMATS)("%s: every statement runs under the limits of its lake's runtime", async (format) => {
  const [own, all] = [[], []];
  const listener = (event) => all.push(event);
  subscribe("varve", listener);
  onTestFinished(() => void unsubscribe("varve", listener));
  const runtime = createRuntime({ memoryLimit: "64MiB", onEvent: (event) => own.push(event) });
  onTestFinished(() => runtime.close());
  const lake = await connect({ warehouse: tempFolder(), runtime });
  const limit = "SELECT current_setting('memory_limit') AS m";
  await lake.sql(`CREATE TABLE a USING ${format} AS ${limit};
    CREATE TABLE b (m STRING) USING ${format}; INSERT INTO b ${limit}; INSERT INTO b FROM a; OPTIMIZE b`);
  expect(await lake.sql("FROM b")).toEqual([{ m: "64.0 MiB" }, { m: "64.0 MiB" }]);
  // Work that fell back to the default runtime would show only on the channel.
  expect(own).toEqual(all);
});

it("a query event has the outcome and the rows, and neither SQL nor values", async () => {
  const events = [];
  const lake = await lakeWith({ onEvent: (event) => events.push(event) });
  const [type, durationMs] = ["query", expect.any(Number)];
  await lake.sql("SELECT 'canary' FROM range(5000)");
  expect(events.at(-1)).toEqual({ type, outcome: "ok", durationMs, rows: 5000 });
  await expect(lake.sql("SELECT ('canary' || range)::INT FROM range(3)")).rejects.toThrow("canary");
  const error = { name: "InputError", code: "INVALID_INPUT" };
  expect(events.at(-1)).toEqual({ type, outcome: "failed", durationMs, error });
  const controller = new AbortController();
  const rows = lake.sql("FROM range(1000000000000)", [], { signal: controller.signal });
  const read = async () => {
    for await (const { range } of rows) if (range === 0n) controller.abort();
  };
  await expect(read()).rejects.toThrow("aborted");
  expect(events.at(-1)).toMatchObject({ type, outcome: "cancelled" });
  expect(JSON.stringify(events)).not.toContain("canary");
});

it.each([
  [{ memoryLimit: 256 }, "memoryLimit must be a size of at least 32MiB"],
  [{ memoryLimit: "lots" }, 'not "lots"'],
  [{ threads: 1.5 }, "threads must be a whole number"],
  [{ maxConcurrentQueries: 0 }, "maxConcurrentQueries must be a whole number"],
  [{ tempFolder: "" }, "tempFolder must be a path."],
  [{ memory: "1GB" }, 'Unknown option "memory"'],
])("refuses %j", (options, message) => {
  expect(() => createRuntime(options)).toThrow(message);
});

it("work that cannot fit names Varve's option, and the runtime goes on", async () => {
  const lake = await lakeWith({ memoryLimit: "32MiB" });
  await expect(lake.sql("SELECT len(list(range)) FROM range(100000000)")).rejects.toMatchObject({
    code: "STORAGE",
    message:
      "This work does not fit in the memory limit of 32.0 MiB. Raise memoryLimit (--memory-limit, VARVE_MEMORY_LIMIT), " +
      "or lower threads (--threads, VARVE_THREADS).",
  });
  expect(await lake.sql("SELECT 1 AS one")).toEqual([{ one: 1 }]);
});

it("a temporary folder that cannot be used is named", async () => {
  const folder = join(tempFolder(), "absent");
  const lake = await lakeWith({ tempFolder: folder });
  await expect(lake.sql("SELECT 1")).rejects.toThrow(new RegExp(`in ${folder}: .*tempFolder`));
});
