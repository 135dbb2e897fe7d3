import { describe, expect, test } from "vitest";
import { after, atCommits, checkpointed, FORMATS, newLake } from "./lake.js";

const LEVELS = ["snapshot", "write-serializable", "serializable"];
const PASS = "pass";
const always = (outcome) => [outcome, outcome, outcome];

const varve = (work) => (lake) => lake.open().run(work);
const compact = (lake) => lake.other.compact();
const readOne = (tx) => tx.read([1]);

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
  describe.each(Object.entries(CASES))("%s", (_, scene) => {
    const outcomes = scene.outcomes[format] ?? scene.outcomes;

    test.each(LEVELS.map((level, index) => [level, outcomes[index]]))("%s: %s", async (isolation, expected) => {
      // A commit that lands where cleanup has been is a matter of its own, among the faults.
      for (const late of scene.setup === checkpointed ? [false] : [false, true]) {
        const { lake, outcome, written } = await play(format, scene, { isolation }, late);
        expect(written).toHaveLength(expected === PASS ? 1 : 2);
        expect(outcome.change.added.map((file) => file.location)).toEqual(written.at(-1));
        expect(await lake.version()).toBe(outcome.landing.version);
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
