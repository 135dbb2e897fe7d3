import { describe, expect, test } from "vitest";
import { after, atCommits, FORMATS, newLake } from "./lake.js";
import { MASKS } from "./rows.js";

/** A handle that loses its first races, each to a harmless append. */
const unlucky = (lake, losses) => {
  const rival = lake.open();
  return lake.open(atCommits(...Array(losses).fill(after(() => rival.append("7:r")))));
};

const LIMITS = {
  delta: { "delta.maxRetryAttempts": "3", "delta.maxRetryInterval": "15 ms" },
  iceberg: { "commit.retry.num-retries": "2", "commit.retry.max-wait-ms": "15" },
};

describe.each(FORMATS)("%s", (format) => {
  test("with no rival a write takes one attempt and never waits", async () => {
    const lake = await newLake(format);
    expect([(await lake.open().append("3:me")).attempts, lake.clock.pauses]).toEqual([1, []]);
  });

  test("a lost race that turns out to be a conflict is one attempt, so two are enough", async () => {
    const lake = await newLake(format);
    const handle = lake.open(atCommits(after(() => lake.open().append("1:r"))));
    const { attempts } = await handle.run((tx) => tx.delete([1]), { retry: { maxAttempts: 2 } });
    expect([attempts, await lake.rows()]).toEqual([2, ["2:a"]]);
  });

  test("a rebase writes no data file", async () => {
    const lake = await newLake(format);
    const race = atCommits(...Array(3).fill(after(() => lake.open().append("7:r"))));
    const written = [];
    const handle = lake.open((call) => (call.location.endsWith(".parquet") && written.push(call.method), race(call)));
    const { attempts } = await handle.run((tx) => tx.overwrite([1], "1:me"));
    expect([attempts, written]).toEqual([4, ["put"]]);
    expect(await lake.rows()).toEqual(["1:me", "2:a", "7:r", "7:r", "7:r"]);
  });

  test("commits through one handle never lose to each other", async () => {
    const lake = await newLake(format);
    const handle = lake.open();
    const rows = Array.from({ length: 20 }, (_, index) => `3:${index}`);
    const outcomes = await Promise.all(rows.map((row) => handle.append(row, { retry: { maxAttempts: 1 } })));
    expect(new Set(outcomes.map(({ commitResult }) => commitResult.version)).size).toBe(20);
    expect([await lake.rows(), lake.clock.pauses]).toEqual([["1:a", "2:a", ...rows.sort()], []]);
  });

  test.each([
    [1, [10, 20, 40, 80, 160, 320, 640, 1000, 1000]],
    [0.5, [7.5, 12.5, 22.5, 42.5, 82.5, 162.5, 322.5, 502.5, 502.5]],
    [0, [5, 5, 5, 5, 5, 5, 5, 5, 5]],
  ])("pauses double up to a second, with jitter: a draw of %d", async (random, pauses) => {
    const lake = await newLake(format);
    lake.clock.random = random;
    await unlucky(lake, 9).append("3:me");
    expect(lake.clock.pauses).toEqual(pauses);
  });

  test("pauses grow even from a minimum of zero", async () => {
    const lake = await newLake(format);
    await unlucky(lake, 3).append("3:me", { retry: { minIntervalMs: 0 } });
    expect(lake.clock.pauses).toEqual([1, 2, 4]);
  });

  test("by default no count limits the attempts", async () => {
    expect((await unlucky(await newLake(format), 40).append("3:me")).attempts).toBe(41);
  });

  test("by default retries end half an hour after the first failure, however long the work took", async () => {
    const lake = await newLake(format);
    const slowRival = after(() => ((lake.clock.elapsed += 10 * 60_000), lake.open().append("7:r")));
    const work = (tx) => ((lake.clock.elapsed += 60 * 60_000), tx.append("3:me"));
    await expect(lake.open(atCommits(...Array(9).fill(slowRival))).run(work)).rejects.toThrow("after 4 attempts");
  });

  test("the table's limits are honoured, and running out by contention says so", async () => {
    const lake = await newLake(format, { properties: LIMITS[format] });
    lake.clock.random = 1;
    await expect(unlucky(lake, 9).append("3:me")).rejects.toThrow(
      `Gave up after 3 attempts: version ${lake.first + 3} does not clash with this write, but was committed first ` +
        '(conflict rule "contention"). Nothing was committed.',
    );
    expect(lake.clock.pauses).toEqual([10, 15]);
    expect(await lake.rows()).not.toContain("3:me");
  });

  test("an option overrides the table's limit of the same kind, and no other", async () => {
    const lake = await newLake(format, { properties: LIMITS[format] });
    lake.clock.random = 1;
    const { attempts } = await unlucky(lake, 4).append("3:me", { retry: { maxAttempts: 5 } });
    expect([attempts, lake.clock.pauses]).toEqual([5, [10, 15, 15, 15]]);
  });

  test("running out by conflict names the rule, the winning version and the file", async () => {
    const lake = await newLake(format);
    let added;
    const work = async (tx) => {
      await tx.delete([1]);
      [added] = (await lake.open().append("1:r")).change.added;
      await lake.open().append("7:r");
    };
    const error = await lake
      .open()
      .run(work, { retry: { maxAttempts: 2 } })
      .catch((it) => it);
    expect(error.code).toBe("CONFLICT");
    expect(error.message).toContain(`after 2 attempts: version ${lake.first + 3} added ${added.location}`);
    expect(error.message).toContain('conflict rule "appended-rows"');
  });

  test.each([{ maxAttempts: 0 }, { maxIntervalMs: NaN }, { totalTimeoutMs: "1s" }, { attempts: 3 }, { toString: 1 }])(
    "the retry option %o is refused by name",
    async (retry) => {
      const writing = (await newLake(format)).open().append("3:me", { retry });
      await expect(writing).rejects.toThrow(`retry option ${Object.keys(retry)[0]}`);
    },
  );
});

describe.each(FORMATS)("%s, merge-on-read", (format) => {
  const KEYS = [1, 2, 3, 4, 5, 6];
  const oneFile = () => newLake(format, { properties: MASKS[format].vectors, files: [KEYS.map((key) => `${key}:a`)] });
  const remove = (handle, key, options?) => handle.run((tx) => tx.delete([key]), options);

  test("deletes from one file through one handle take one attempt each", async () => {
    const lake = await oneFile();
    const handle = lake.open();
    await Promise.all(KEYS.slice(1).map((key) => remove(handle, key, { retry: { maxAttempts: 1 } })));
    expect([await lake.rows(), lake.clock.pauses]).toEqual([["1:a"], []]);
  });

  test("each lost race is one attempt and one pause, and the work runs once", async () => {
    const lake = await oneFile();
    const handle = lake.open(atCommits(...[2, 3, 4].map((key) => after(() => remove(lake.open(), key)))));
    let runs = 0;
    const { attempts } = await handle.run((tx) => (runs++, tx.delete([1])));
    expect([runs, attempts, lake.clock.pauses, await lake.rows()]).toEqual([1, 4, [7.5, 12.5, 22.5], ["5:a", "6:a"]]);
  });

  test("being overtaken while joining masks counts, pauses, and leaves no file behind at the end", async () => {
    const lake = await oneFile();
    const rivals = KEYS.slice(1);
    const theirs = new Set(lake.files());
    const rival = lake.open((call) => (theirs.add(call.location), call.run()));
    const overtake = () => remove(rival, rivals.shift());
    const work = async (tx) => {
      await tx.transaction.files({ op: "opaque" }, () => overtake().then(() => false));
      await tx.delete([1]);
      await overtake();
    };
    await expect(lake.open().run(work, { retry: { maxAttempts: 3 } })).rejects.toThrow("after 3 attempts");
    expect([lake.clock.pauses, await lake.rows()]).toEqual([
      [7.5, 12.5],
      ["1:a", "6:a"],
    ]);
    expect(lake.files().filter((file) => !theirs.has(file))).toEqual([]);
  });
});

test("Iceberg's least wait and total timeout are honoured", async () => {
  const properties = { "commit.retry.min-wait-ms": "100", "commit.retry.total-timeout-ms": "250" };
  const lake = await newLake("iceberg", { properties });
  lake.clock.random = 0;
  await expect(unlucky(lake, 9).append("3:me")).rejects.toThrow("after 3 attempts");
  expect(lake.clock.pauses).toEqual([100, 100, 50]);
});
