import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { copyFileSync, linkSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { runnerImport } from "vite";
import { startDelayProxy } from "./delay-proxy.js";
import { inputsFor } from "./inputs.js";
import { beside, CACHE, peerName, PYTHON, runJob } from "./jobs.js";
import { summarize } from "./report.js";

/** A peer's job that takes longer is not run again. */
const PATIENCE_SECONDS = 15;

/** The tests' helpers are TypeScript, which Node 20 does not load by itself. */
const helper = async (path) => (await runnerImport(beside(`../test/${path}.ts`), { logLevel: "error" })).module;

/** Measures workloads. Every job runs in the same folder, since an Iceberg table cannot be written once it has moved. */
export class Bench {
  #options;
  #work;
  #folder;
  #minio;
  /** The tables that `before` jobs have made, and the results that the inputs call for. */
  #bases = new Map();
  #truths = new Map();

  constructor(options) {
    this.#options = options;
    mkdirSync(CACHE, { recursive: true });
    this.#work = mkdtempSync(join(CACHE, "work-"));
    this.#folder = join(this.#work, "run");
  }

  /** Installs the newest peers, and names the machine and the versions. */
  async setting() {
    const versions = ["@duckdb/node-api", "hyparquet", "hyparquet-writer"].map((name) => [
      name,
      JSON.parse(readFileSync(beside(`../node_modules/${name}/package.json`), "utf8")).version,
    ]);
    if (!this.#options.varveOnly) {
      (await helper("support/python")).pythonEnvironment("bench/python", beside("requirements.txt"));
      const listed = execFileSync(PYTHON, ["-m", "pip", "freeze"], { encoding: "utf8" });
      for (const [, ...pair] of listed.matchAll(/^(deltalake|dlt|duckdb|polars|pyiceberg|pyarrow)==(.*)$/gm))
        versions.push(pair);
    }
    const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
    return { machine, node: process.version, ...Object.fromEntries(versions) };
  }

  /** Gives each side with its figures and its targets, or else with an `error`. */
  async measure(name, workload, format) {
    const { sides, targets = [], ...shared } = workload(this.#options.size, format);
    const chosen = Object.entries(sides).filter(([, { program }]) => program === "varve" || !this.#options.varveOnly);
    const jobs = chosen.map(([side, own]) => ({ side, format, compression: "snappy", ...shared, ...own }));
    const summaries = await this.#alternate(name, jobs);
    for (const { side, against = side, judge } of targets) {
      const [own, ...others] = [side, against].flat().map((name) => summaries[name]);
      if ([own, ...others].every((summary) => summary?.runs)) own.targets.push(judge(own, ...others));
    }
    return Object.values(summaries);
  }

  async close() {
    await this.#minio?.stop();
    rmSync(this.#work, { recursive: true });
  }

  async #alternate(name, jobs) {
    const sides = jobs.map((job) => ({ job, runs: [] }));
    const isTooSlow = ({ job, runs }) => job.program !== "varve" && runs[0]?.seconds > PATIENCE_SECONDS;
    for (let round = 0; round < this.#options.runs; round++) {
      for (const side of round % 2 ? sides.toReversed() : sides) {
        const { job, runs } = side;
        if (side.error || (round > 0 && (job.once || isTooSlow(side)))) continue;
        try {
          runs.push(await this.#run(job, { nodeFlags: this.#profileFlags(name, job), isProxied: job.delayMs > 0 }));
          // Without a delay the requests are counted in a run of their own, since the proxy would slow a timed one.
          if (job.onS3) side.traffic ??= runs[0].traffic ?? (await this.#run(job, { isProxied: true })).traffic;
        } catch (error) {
          console.error(error);
          side.error = error.message;
        }
      }
    }
    const summaries = sides.map((side) => {
      const { job, runs, traffic, error } = side;
      const label = job.side.replace("peer", peerName(job.format));
      const { program } = job;
      const tooSlow = isTooSlow(side) && this.#options.runs > 1;
      return [
        job.side,
        error ? { label, error } : { label, program, ...summarize(runs), traffic, tooSlow, targets: [] },
      ];
    });
    return Object.fromEntries(summaries);
  }

  #profileFlags(name, { format, side }) {
    const { profiles } = this.#options;
    if (!profiles) return [];
    const file = `${name}-${format}-${side.replace(/\W+/g, "-")}.cpuprofile`;
    console.error(`Profiling into ${join(profiles, file)}`);
    return ["--cpu-prof", `--cpu-prof-dir=${profiles}`, `--cpu-prof-name=${file}`];
  }

  async #run(job, { nodeFlags, isProxied }) {
    if (job.run) return job.run(job, { folder: this.#folder, helper, nodeFlags });
    if (job.onS3) this.#minio ??= await (await helper("stores/support/minio")).startMinio();
    const s3 = job.onS3 ? this.#minio.storage.s3 : undefined;
    // A rehearsal goes past the proxy, so that its requests are not counted.
    const rehearsal = s3 ? { lake: `${this.#minio.root}/rehearsals`, s3 } : { lake: this.#folder };
    const given = { ...job, ...(await inputsFor(job)), folder: this.#folder, s3, rehearsal };
    given.lake = await this.#prepare(given);
    // So that no job pays for writing out what an earlier one left in the page cache.
    execFileSync("sync", ["--file-system", this.#work]);
    const proxy = isProxied ? await startDelayProxy(s3.endpoint, job.delayMs ?? 0) : undefined;
    const routed = proxy ? { ...given, s3: { ...s3, endpoint: proxy.url } } : given;
    const { answer, ...run } = await runJob(routed, nodeFlags).finally(() => proxy?.close());
    await this.#check(given, answer, run);
    return { units: job.rows ?? job.files ?? job.count ?? 1, traffic: proxy?.traffic, ...run };
  }

  /** Lays out the folder as the job's `before` leaves it, and gives the place of the table. */
  async #prepare(given) {
    const { madeBy: program = given.program, scale, inlinedRows } = given;
    const { before, format, rows, count, compression, mergeOnRead, formatVersion, expiring, onS3 } = given;
    rmSync(this.#folder, { recursive: true, force: true });
    mkdirSync(this.#folder);
    const newLake = () => (onS3 ? `${this.#minio.root}/${randomUUID()}` : this.#folder);
    if (!before) return newLake();
    // What a job writes to the server stays there.
    const unique = onS3 && (given.leaves || given.duration) && randomUUID();
    const key = JSON.stringify([
      before,
      program,
      format,
      rows ?? count ?? scale,
      inlinedRows,
      compression,
      mergeOnRead,
      formatVersion,
      expiring,
      onS3,
      unique,
    ]);
    if (!this.#bases.has(key)) {
      const base = {
        copy: join(this.#work, randomUUID()),
        lake: newLake(),
      };
      await runJob({
        ...given,
        program,
        job: before,
        cold: false,
        lake: base.lake,
        writers: 1,
        heapMebibytes: undefined,
      });
      renameSync(this.#folder, base.copy);
      this.#bases.set(key, base);
    }
    const { copy, lake } = this.#bases.get(key);
    restore(copy, this.#folder);
    return lake;
  }

  /** The last digits of a floating-point sum depend on the order of its terms. */
  async #checkAgainst(truth, answer) {
    const key = JSON.stringify([truth.job, truth.scale, truth.deleted]);
    if (!this.#truths.has(key)) this.#truths.set(key, await runJob(truth));
    const rounded = (text) => (text.trim() === "" || Number.isNaN(Number(text)) ? text : Number(text).toPrecision(11));
    const [found, expected] = [answer, this.#truths.get(key).answer].map((rows) =>
      rows.map((row) => row.map(rounded).join()).sort(),
    );
    const index = expected.findIndex((row, index) => row !== found[index]);
    if (index >= 0 || found.length !== expected.length)
      throw new Error(`${truth.side} gave ${found[index]}, not ${expected[index]}.`);
  }

  /** Every side must agree with what DuckDB works out from the inputs, and so with every other. */
  async #check(given, answer, { failed, units }) {
    const { leaves, answers, orders, changes, side, truth, madeBy: program = given.program } = given;
    if (truth) return this.#checkAgainst({ ...given, ...truth }, answer);
    const sql = answers ?? `SELECT count(*), sum(id), sum(amount) FROM (${leaves})`;
    const key = JSON.stringify([sql, orders]);
    if (!this.#truths.has(key))
      this.#truths.set(key, await runJob({ program: "duckdb", job: "query", sql, orders, changes }));
    let expected = this.#truths.get(key).answer;
    const digest = async () => (await runJob({ ...given, program, job: "digest", writers: 1, cold: false })).answer;
    let found = answers ? answer : await digest();
    // Where some commits failed, only the number of rows is known.
    if (failed > 0) [found, expected] = [[found[0].slice(0, 1)], [[String(10 * units)]]];
    if (!isDeepStrictEqual(found.toSorted(), expected.toSorted()))
      throw new Error(`${side} gave ${JSON.stringify(found)}, not ${JSON.stringify(expected)}.`);
    if (given.peerReads && !this.#options.varveOnly) {
      if (answers) expected = await digest();
      const read = (await runJob({ ...given, program: "peer", job: "digest" })).answer;
      if (!isDeepStrictEqual(read, expected))
        throw new Error(`${peerName(given.format)} read ${JSON.stringify(read)}, not ${JSON.stringify(expected)}.`);
    }
  }
}

/** Parquet files never change, so they are linked and not copied. */
function restore(from, to) {
  mkdirSync(to, { recursive: true });
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const carry = entry.isDirectory() ? restore : entry.name.endsWith(".parquet") ? linkSync : copyFileSync;
    carry(join(from, entry.name), join(to, entry.name));
  }
}
