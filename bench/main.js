// Varve beside its peers and bare DuckDB, on Linux: `npm run bench -- --help`.
import { Command, InvalidArgumentError, Option } from "commander";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Bench } from "./bench.js";
import { CACHE } from "./jobs.js";
import { HEADER, rowsOf } from "./report.js";
import { growthWorkloads, SIZES, WORKLOADS } from "./workloads.js";

const FORMATS = ["delta", "iceberg"];

function count(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number of at least 1.");
  return Number(text);
}

const command = new Command("npm run bench --")
  .addOption(new Option("--size <size>", "how large the jobs are").choices(Object.keys(SIZES)).default("quick"))
  .option("--only <names>", `some of: ${Object.keys(WORKLOADS).join(", ")}`, (text) => text.split(","))
  .addOption(new Option("--format <format>", "only one format").choices(FORMATS))
  .option("--runs <count>", "runs of each job (default: 3, or 1 with --growth, --cpu-prof or the tiny size)", count)
  .option("--growth", "instead, compare Varve with itself at ten times the size")
  .option("--varve-only", "run no peer and no bare DuckDB")
  .option("--cpu-prof", "run only Varve, and keep a CPU profile of each timed job")
  .option("--output <file>", "where to save the results as JSON")
  .parse();
const options = command.opts();

const workloads = options.growth ? growthWorkloads() : WORKLOADS;
const names = options.only ?? Object.keys(workloads);
const unknown = names.find((name) => !Object.hasOwn(workloads, name));
if (unknown !== undefined) command.error(`There is no workload ${unknown}. Use: ${Object.keys(workloads).join(", ")}.`);

const output = options.output ?? join(CACHE, "results", `${new Date().toISOString().replaceAll(":", "-")}.json`);
mkdirSync(dirname(output), { recursive: true });

const bench = new Bench({
  size: SIZES[options.size],
  runs: options.runs ?? (options.growth || options.cpuProf || options.size === "tiny" ? 1 : 3),
  varveOnly: options.varveOnly || options.cpuProf || options.growth,
  profiles: options.cpuProf && join(CACHE, "profiles"),
});
try {
  const saved = { options, setting: await bench.setting(), results: [] };
  const setting = Object.entries({ size: options.size, ...saved.setting }).map((entry) => entry.join(" "));
  console.log(`${setting.join("; ")}\n\n${HEADER}`);
  for (const name of names) {
    for (const format of options.format ? [options.format] : FORMATS) {
      const result = { workload: name, format, sides: await bench.measure(name, workloads[name], format) };
      if (result.sides.length === 0) continue;
      if (result.sides.some(({ error }) => error)) process.exitCode = 1;
      saved.results.push(result);
      writeFileSync(output, JSON.stringify(saved, undefined, 2));
      console.log(rowsOf(result));
    }
  }
  console.error(`\nSaved in ${output}`);
} finally {
  await bench.close();
}
