import { describe, expect, test } from "vitest";
import { ALL_ROWS } from "../../src/model/table/predicate.js";
import { missingFile, StorageError } from "../../src/util/errors.js";
import { checkpointed, FORMATS } from "./lake.js";
import { otherEngine } from "./other-engine.js";
import { MASKS } from "./rows.js";
import { timedLake } from "./timed-lake.js";

const range = (count) => Array.from({ length: count }, (_, index) => index);
/** Three files, with keys from 0 up. */
const filesOf = (rows) => range(3).map((file) => range(rows).map((row) => `${file * rows + row}:a`));
const keysOf = (rows) => rows.map((row) => parseInt(row)).sort((a, b) => a - b);

/** Compacts beside a rival that updates a row every tenth of a second. */
async function contend(lake, keyAt, options, rivalOptions = {}) {
  const [compactor, rival] = [lake.open(), lake.open(rivalOptions)];
  const before = await lake.rows();
  const { result, writes } = await lake.play(async () => {
    const compacting = compactor.compact(options);
    const update = (turn) => rival.run((tx) => tx.update([keyAt(turn)], undefined, `${keyAt(turn)}:r${turn}`));
    return { writes: await lake.keepWriting(update, compacting, 100), result: await compacting };
  });
  const expected = new Map(before.map((row) => [parseInt(row), row]));
  for (const turn of writes.keys()) expected.set(keyAt(turn), `${keyAt(turn)}:r${turn}`);
  return {
    ...result,
    expected: [...expected.values()].sort(),
    longestWaitMs: Math.max(...writes.map((it) => it.tookMs)),
  };
}

/** The data files that no version ever listed. */
function orphansOf(lake) {
  return lake.play(async () => {
    const { format } = lake.open();
    const orphans = new Set(lake.store.locations.filter((location) => /\/data\/\d+\.parquet$/.test(location)));
    for await (const { version } of format.history())
      for (const file of (await (await format.load({ version })).files(ALL_ROWS)).files) orphans.delete(file.location);
    return [...orphans];
  });
}

describe.each(FORMATS)("%s", (format) => {
  describe.each([
    ["copy-on-write", {}],
    ["merge-on-read", MASKS[format].vectors],
  ])("%s", (_, properties) => {
    test("twenty idle partitions beside one hot row are compacted at the first try", async () => {
      const files = ["a", "b"].map((tag) => range(21).map((key) => `${key}:${tag}`));
      const lake = await timedLake(format, { files, properties, partitionBy: ["key"] });
      const { commits } = await contend(lake, () => 20, { rewriteMs: 20 });
      expect(commits[0].attempts).toBe(1);
      expect(commits[0].added.map(({ partition }) => partition[0]).sort((a, b) => a - b)).toEqual(range(20));
      expect(keysOf(await lake.rows())).toEqual([...range(20).flatMap((key) => [key, key]), 20]);
    });

    test("keeps its files after a commit of unknown outcome", async () => {
      const lake = await timedLake(format, { files: filesOf(2), properties });
      const held = [];
      const around = (call) =>
        call.method === "create" ? (held.push(call), Promise.reject(new StorageError("lost"))) : call.run();
      await expect(lake.play(() => lake.open({ around }).compact())).rejects.toMatchObject({ code: "COMMIT_UNKNOWN" });
      await held[0].run();
      const { files } = await lake.play(async () => (await lake.open().format.load()).files(ALL_ROWS));
      expect(files.map(({ location }) => lake.store.locations.includes(location))).toEqual([true]);
    });
  });

  test.each(["deletedRowsOf", "rewrite"])(
    "starts again if its version is cleaned up before %s reads it",
    async (step) => {
      const properties = { ...MASKS[format].vectors, ...checkpointed(format).properties };
      const lake = await timedLake(format, { files: filesOf(2), properties });
      const [rival, job] = [lake.open(), lake.compaction()];
      const environment = { now: lake.now, elapsed: lake.now };
      let [rewrites, reads] = [0, 0];
      const read = async (...args) => (reads++ === 0 ? Promise.reject(missingFile("/t/vacuumed")) : job[step](...args));
      const steps = { ...job, [step]: read };
      const rewrite = async (...args) => {
        if (rewrites++ === 0) {
          await rival.run((tx) => tx.update([0], undefined, "0:b"));
          await otherEngine(format, { store: lake.store, environment }, undefined).forgetHistory();
        }
        return steps.rewrite(...args);
      };
      const { commits } = await lake.play(() => lake.open().compact({ ...steps, rewrite, skipsFailed: () => true }));
      expect(commits).toMatchObject([{ added: [{ rows: 6 }] }]);
      expect(await lake.rows()).toEqual(["0:b", "1:a", "2:a", "3:a", "4:a", "5:a"]);
    },
  );

  test("a long sort is written once, and holds back a rival that updates rows all over it only briefly", async () => {
    const lake = await timedLake(format, { files: filesOf(100), properties: MASKS[format].vectors });
    const done = await contend(lake, (turn) => (turn * 101) % 300, { rewriteMs: 5000, isOrdered: () => true });
    expect(done.commits).toMatchObject([{ removed: { length: 3 }, added: [{ rows: 300 }] }]);
    expect(done.tookMs).toBeLessThan(5000 + 3000);
    expect(done.longestWaitMs).toBeLessThan(1000);
    expect(await lake.rows()).toEqual(done.expected);
  });

  test("a long rewrite leaves out the file that a rival keeps rewriting, and never holds the rival back", async () => {
    const lake = await timedLake(format, { files: filesOf(2) });
    const done = await contend(lake, () => 0, { rewriteMs: 1500, isOrdered: () => true });
    expect(done).toMatchObject({ commits: [{ removed: { length: 2 } }], attempts: 3, longestWaitMs: 0 });
    expect([await lake.rows(), await orphansOf(lake)]).toEqual([done.expected, []]);
  });

  test.each([
    ["a short sort", () => 0, { rewriteMs: 300, isOrdered: () => true }],
    ["a rewrite whose every file is rewritten by the rival", (turn) => (turn * 2) % 6, { rewriteMs: 1200 }],
  ])("%s takes a turn, and covers every file", async (_, keyAt, options) => {
    const lake = await timedLake(format, { files: filesOf(2) });
    const done = await contend(lake, keyAt, options);
    expect(done.commits).toMatchObject([{ added: [{ rows: 6 }] }]);
    expect(done.tookMs).toBeLessThan(3 * options.rewriteMs + 3000);
    expect([await lake.rows(), await orphansOf(lake)]).toEqual([done.expected, []]);
  });

  test("a short sort leaves out the hot file if the rival takes no turns", async () => {
    const lake = await timedLake(format, { files: filesOf(2) });
    const options = { rewriteMs: 150, isOrdered: () => true, retry: { maxIntervalMs: 20 } };
    const done = await contend(lake, () => 0, options, { takesTurns: false });
    expect(done.commits).toMatchObject([{ added: [{ rows: 4 }] }]);
  });

  test("a group that needs a longer turn than it may have is left as it is", async () => {
    const lake = await timedLake(format, { files: filesOf(2) });
    const done = await contend(lake, (turn) => (turn * 2) % 6, { rewriteMs: 500, maxTurnMs: 400 });
    expect(done).toMatchObject({ commits: [], attempts: 2, longestWaitMs: 0 });
    expect(await orphansOf(lake)).toEqual([]);
  });
});
