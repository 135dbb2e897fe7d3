import { describe, expect, test } from "vitest";
import { after, atCommits, checkpointed, FORMATS, newLake } from "./lake.js";
import { MASKS } from "./rows.js";

const LEVELS = ["snapshot", "write-serializable", "serializable"];
const PASS = "pass";
const always = (outcome) => [outcome, outcome, outcome];

const varve = (work) => (lake) => lake.open().run(work);
const compact = (lake) => lake.other.compact();
const readOne = (tx) => tx.read([1]);
const alter = (tx) => (tx.alter("mine"), tx.append("9:me"));

/**
 * The table starts with one file of key 1 and one of key 2. I read, the rivals commit, and I write (by default an
 * append of key 9). `outcomes` has, for each level, PASS or the rule that makes my work run again.
 */
const CASES = {
  "two blind appends": { rivals: [varve((tx) => tx.append("9:r"))], outcomes: always(PASS) },
  "a blind append against a delete of everything": { rivals: [varve((tx) => tx.delete())], outcomes: always(PASS) },
  "deletes from different files": {
    rivals: [varve((tx) => tx.delete([2]))],
    writes: (tx) => tx.delete([1]),
    outcomes: always(PASS),
  },
  "overwrites of different partitions": {
    setup: () => ({ files: [["1:a", "2:a"]], partitionBy: ["key"] }),
    rivals: [varve((tx) => tx.overwrite([2], "2:r"))],
    writes: (tx) => tx.overwrite([1], "1:me"),
    outcomes: always(PASS),
  },
  "a gap in the history": {
    setup: checkpointed,
    rivals: [varve((tx) => tx.append("3:r")), varve((tx) => tx.append("4:r")), (lake) => lake.other.forgetHistory()],
    outcomes: always("history"),
  },
  "a rollback past the version that I read": {
    before: varve((tx) => tx.append("1:b")),
    reads: readOne,
    rivals: [(lake) => lake.other.rollBackTo(lake.first)],
    outcomes: { delta: always("read-file"), iceberg: always("history") },
  },
  "a change of definition": {
    rivals: [(lake) => lake.other.setProperty("owner", "ada")],
    outcomes: always("definition"),
  },
  "a change of definition behind a harmless commit": {
    rivals: [varve((tx) => tx.append("3:r")), (lake) => lake.other.setProperty("owner", "ada")],
    outcomes: always("definition"),
  },
  "an application version that I set": {
    reads: (tx) => tx.claim("app", 2),
    rivals: [varve((tx) => tx.claim("app", 1))],
    outcomes: always("application"),
  },
  "an application version that I only read": {
    reads: (tx) => tx.transaction.appVersion("app"),
    rivals: [varve((tx) => tx.claim("app", 1))],
    outcomes: always("application"),
  },
  "another application's version": {
    reads: (tx) => tx.claim("app", 1),
    rivals: [varve((tx) => tx.claim("another", 1))],
    outcomes: always(PASS),
  },
  "deletes of different rows of one file": {
    setup: () => ({ files: [["1:a", "2:a"]] }),
    rivals: [varve((tx) => tx.delete([2]))],
    writes: (tx) => tx.delete([1]),
    outcomes: always("same-file"),
  },
  "a compaction of a file that I delete": {
    rivals: [compact],
    writes: (tx) => tx.delete([1]),
    outcomes: always("same-file"),
  },
  "a delete of a file that I read": {
    reads: readOne,
    rivals: [varve((tx) => tx.delete([1]))],
    outcomes: always("read-file"),
  },
  "a compaction of a file that I read": { reads: readOne, rivals: [compact], outcomes: always(PASS) },
  "a compaction of a file that I read, then a delete of the new file": {
    reads: readOne,
    rivals: [compact, varve((tx) => tx.delete())],
    outcomes: always("read-file"),
  },
  "new rows that I looked for, from a writer that read": {
    reads: (tx) => tx.read([3]),
    rivals: [varve((tx) => tx.read([9]).then(() => tx.append("3:r")))],
    outcomes: [PASS, "new-rows", "new-rows"],
  },
  "overwrites of one empty partition": {
    setup: () => ({ partitionBy: ["key"] }),
    rivals: [varve((tx) => tx.overwrite([3], "3:r"))],
    writes: (tx) => tx.overwrite([3], "3:me"),
    outcomes: [PASS, "new-rows", "new-rows"],
  },
  "a blind append of rows that I looked for": {
    reads: readOne,
    rivals: [varve((tx) => tx.append("1:r"))],
    outcomes: [PASS, PASS, "appended-rows"],
  },
  "a blind append of rows that I checked for a change of definition": {
    reads: readOne,
    rivals: [varve((tx) => tx.append("1:r"))],
    writes: alter,
    outcomes: [PASS, "appended-rows", "appended-rows"],
  },
  "a blind append against a change of definition that read nothing": {
    rivals: [varve((tx) => tx.append("1:r"))],
    writes: alter,
    outcomes: always(PASS),
  },
  "two changes of definition": {
    rivals: [varve(async (tx) => tx.alter("theirs"))],
    writes: alter,
    outcomes: always("definition"),
  },
  "a blind append of other rows": {
    reads: readOne,
    rivals: [varve((tx) => tx.append("3:r"))],
    outcomes: always(PASS),
  },
  "a blind append against a filter that statistics cannot judge": {
    reads: (tx) => tx.transaction.files({ op: "opaque" }),
    rivals: [varve((tx) => tx.append("3:r"))],
    outcomes: [PASS, PASS, "appended-rows"],
  },
  "another engine's append of rows that I looked for": {
    reads: readOne,
    rivals: [(lake) => lake.other.append("1:r")],
    outcomes: { delta: [PASS, PASS, "appended-rows"], iceberg: [PASS, "new-rows", "new-rows"] },
  },
  "another engine's append of other rows": {
    reads: readOne,
    rivals: [(lake) => lake.other.append("3:r")],
    outcomes: always(PASS),
  },
};

const remove = (...keys) => varve((tx) => tx.delete(keys));
const removeOne = (tx) => tx.delete([1]);
const readSeven = (tx) => tx.read([7]);
const compactSeven = (lake) => lake.other.compact([7]);

/**
 * The same on a merge-on-read table, with one file of keys 1 to 4 and one of 7 and 8. By default I delete key 1.
 * `keys` are those that are left, whether or not my work runs again.
 */
const ROW_CASES = {
  "deletes of different rows of one file": { rivals: [remove(2)], outcomes: always(PASS), keys: "3478" },
  "several winners in one file": { rivals: [remove(2), remove(3)], outcomes: always(PASS), keys: "478" },
  "a file that had hidden rows before": { before: remove(4), rivals: [remove(2)], outcomes: always(PASS), keys: "378" },
  "deletes that empty a file between them": { rivals: [remove(2, 3, 4)], outcomes: always(PASS), keys: "78" },
  "deletes of the same row": { rivals: [remove(1, 2)], outcomes: always("same-file"), keys: "3478" },
  "the same row, behind a harmless winner": {
    rivals: [remove(2), remove(1)],
    outcomes: always("same-file"),
    keys: "3478",
  },
  "a winner that empties the file": {
    rivals: [remove(1, 2, 3, 4)],
    writes: (tx) => tx.delete([1, 7]),
    outcomes: always("same-file"),
    keys: "8",
  },
  "a delete from a file that I empty": {
    rivals: [remove(2)],
    writes: (tx) => tx.delete([1, 2, 3, 4]),
    outcomes: always("same-file"),
    keys: "78",
  },
  "a delete of a row that I only read": {
    reads: readSeven,
    rivals: [remove(7)],
    outcomes: always("read-file"),
    keys: "2348",
  },
  "a delete of its neighbour": { reads: readSeven, rivals: [remove(8)], outcomes: always(PASS), keys: "2347" },
  "an update of a row into my filter": {
    reads: (tx) => tx.read([5]),
    rivals: [varve((tx) => tx.update([2], undefined, "5:r"))],
    outcomes: [PASS, "same-file", "same-file"],
    keys: "34578",
  },
  "a blind append into my filter, beside a delete of another row": {
    reads: (tx) => tx.read([5]),
    rivals: [remove(2), varve((tx) => tx.append("5:r"))],
    outcomes: [PASS, PASS, "same-file"],
    keys: "34578",
  },
  "new rows that only statistics would match": {
    rivals: [varve((tx) => tx.append("0:r", "9:r"))],
    outcomes: always(PASS),
    keys: "0234789",
  },
  "a row in my filter that came and went": {
    rivals: [varve((tx) => tx.append("1:r", "5:r")), varve((tx) => tx.delete(undefined, (row) => row === "1:r"))],
    outcomes: always(PASS),
    keys: "234578",
  },
  "a compaction of a file that I mask": { rivals: [compact], outcomes: always(PASS), keys: "23478" },
  "two compactions of a file that I mask, and deletes of other rows": {
    rivals: [remove(2), compact, remove(3), (lake) => lake.other.compact(), remove(8)],
    outcomes: always(PASS),
    keys: "47",
  },
  "a compaction of a file that I mask, then a delete of my row": {
    rivals: [compact, remove(1)],
    outcomes: always("same-file"),
    keys: "23478",
  },
  "a compaction of a file that I read, beside a delete of another row": {
    reads: readSeven,
    rivals: [compactSeven, remove(2)],
    outcomes: always(PASS),
    keys: "3478",
  },
  "a compaction, then a delete of the row that I read": {
    reads: readSeven,
    rivals: [compactSeven, remove(7)],
    outcomes: always("read-file"),
    keys: "2348",
  },
  "a delete of the row that I read, then a compaction": {
    reads: readSeven,
    rivals: [remove(7), (lake) => lake.other.compact([8])],
    outcomes: always("read-file"),
    keys: "2348",
  },
  "a compaction that takes in a new row in my filter": {
    reads: readSeven,
    rivals: [remove(2), varve((tx) => tx.update([9], undefined, "7:r")), compactSeven],
    outcomes: [PASS, "same-file", "same-file"],
    keys: "34778",
  },
  "a change of definition behind a delete of another row": {
    rivals: [remove(2), (lake) => lake.other.setProperty("owner", "ada")],
    outcomes: always("same-file"),
    keys: "3478",
  },
  "a delete of another row while I change the definition": {
    rivals: [remove(2)],
    writes: (tx) => (tx.alter("mine"), tx.delete([1])),
    outcomes: always("same-file"),
    keys: "3478",
  },
};

const casesOf = (format) => [
  ...Object.entries(CASES),
  ...Object.entries(MASKS[format]).flatMap(([kind, properties]) => {
    const setup = () => ({
      properties,
      files: [
        ["1:a", "2:a", "3:a", "4:a"],
        ["7:a", "8:a"],
      ],
    });
    return Object.entries(ROW_CASES).map(([name, scene]) => [
      `with ${kind}, ${name}`,
      { setup, writes: removeOne, ...scene },
    ]);
  }),
];

/** With `late`, the rivals commit at the last moment, so that the race itself is lost. */
async function play(format, scene, options, late) {
  const { setup, before, reads, rivals, writes = (tx) => tx.append("9:me") } = scene;
  const lake = await newLake(format, setup?.(format));
  await before?.(lake);
  const intrude = async () => {
    for (const rival of rivals) await rival(lake);
  };
  const written = [];
  const work = async (tx) => {
    await reads?.(tx);
    if (written.length === 0 && !late) await intrude();
    await writes(tx);
    written.push([...tx.transaction.written]);
  };
  const outcome = await lake.open(late ? atCommits(after(intrude)) : undefined).run(work, options);
  return { lake, outcome, written };
}

describe.each(FORMATS)("%s", (format) => {
  describe.each(casesOf(format))("%s", (_, scene) => {
    const outcomes = scene.outcomes[format] ?? scene.outcomes;

    test.each(LEVELS.map((level, index) => [level, outcomes[index]]))("%s: %s", async (isolation, expected) => {
      // A commit that lands where cleanup has been is a matter of its own, among the faults.
      for (const late of scene.setup === checkpointed ? [false] : [false, true]) {
        const { lake, outcome, written } = await play(format, scene, { isolation }, late);
        expect(written).toHaveLength(expected === PASS ? 1 : 2);
        expect(outcome.change?.added.map((file) => file.location) ?? []).toEqual(written.at(-1));
        if (scene.keys) expect((await lake.rows()).map((row) => row[0]).join("")).toBe(scene.keys);
        expect(await lake.version()).toBe(outcome.commitResult.version);
        if (expected === PASS) continue;
        expect(lake.files().filter((file) => written[0].includes(file))).toEqual([]);
        const once = play(format, scene, { isolation, retry: { maxAttempts: 1 } }, late);
        await expect(once).rejects.toThrow(`conflict rule "${expected}"`);
      }
    });
  });

  test("the table's own isolation level holds unless the caller names one", async () => {
    const properties =
      format === "delta"
        ? { "delta.isolationLevel": "WriteSerializable" }
        : { "write.delete.isolation-level": "snapshot" };
    const scene = {
      setup: () => ({ properties }),
      rivals: [varve((tx) => tx.append("1:r"))],
      writes: (tx) => tx.delete([1]),
    };
    expect(await (await play(format, scene, {}, false)).lake.rows()).toEqual(["1:r", "2:a"]);
    expect(await (await play(format, scene, { isolation: "serializable" }, false)).lake.rows()).toEqual(["2:a"]);
  });
});
