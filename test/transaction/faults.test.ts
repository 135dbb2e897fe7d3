import { describe, expect, test } from "vitest";
import { toUtf8 } from "../../src/util/bytes.js";
import { CommitUnknownError } from "../../src/util/errors.js";
import { NotWrittenError } from "../../src/storage/store.js";
import { after, atCommits, checkpointed, FORMATS, newLake } from "./lake.js";
import { outage } from "./stores.js";

const START = ["1:a", "2:a"];
const WITH_MINE = [...START, "3:me"];

const drop = () => Promise.reject(outage());
const loseReply = (call) => call.run().then(drop);
const failure = (promise) =>
  promise.then(
    () => expect.unreachable("It succeeded."),
    (error) => error,
  );

/** The first commit point goes to `fault`, and every call after it fails. */
function outageFrom(fault, deleted = []) {
  let isDown = false;
  return (call) => {
    if (call.method === "delete") deleted.push(call.location);
    if (isDown) return drop();
    isDown = call.method === "create";
    return isDown ? fault(call) : call.run();
  };
}

describe.each(FORMATS)("%s", (format) => {
  describe("a commit whose reply is lost", () => {
    test("succeeds once, at the version where it landed, with its files", async () => {
      const lake = await newLake(format);
      const { commitResult, attempts } = await lake.open(atCommits(loseReply)).append("3:me");
      expect([commitResult.version, await lake.version(), attempts]).toEqual([lake.first + 1, lake.first + 1, 1]);
      expect(await lake.rows()).toEqual(WITH_MINE);
    });

    test("is found behind later commits, even one that deleted its rows", async () => {
      const lake = await newLake(format);
      const overtaken = (call) =>
        call
          .run()
          .then(() => lake.open().run((tx) => tx.delete([3])))
          .then(drop);
      const { commitResult } = await lake.open(atCommits(overtaken)).append("3:me");
      expect(commitResult.version).toBe(lake.first + 1);
      expect([await lake.rows({ version: commitResult.version }), await lake.rows()]).toEqual([WITH_MINE, START]);
    });

    test("is not made again after a rollback has undone it", async () => {
      const lake = await newLake(format);
      const undone = (call) =>
        call
          .run()
          .then(() => lake.other.rollBackTo(lake.first))
          .then(() => lake.other.append("4:r"))
          .then(drop);
      const { commitResult } = await lake.open(atCommits(undone)).append("3:me");
      expect(await lake.rows({ version: commitResult.version })).toEqual(WITH_MINE);
      expect(await lake.rows()).toEqual([...START, "4:r"]);
    });

    test("is settled though no retry is allowed and the caller has cancelled", async () => {
      const lake = await newLake(format);
      const controller = new AbortController();
      const handle = lake.open(atCommits((call) => (controller.abort(), loseReply(call))));
      await handle.append("3:me", { retry: { maxAttempts: 1 }, signal: controller.signal });
      expect(await lake.rows()).toEqual(WITH_MINE);
    });

    test("is unknown while the store stays down, by an id that the history shows, and nothing is deleted", async () => {
      const lake = await newLake(format);
      const deleted = [];
      const error = await failure(lake.open(outageFrom(loseReply, deleted)).append("3:me"));
      expect(error).toBeInstanceOf(CommitUnknownError);
      expect((await lake.open().format.history().next()).value.commitId).toBe(error.commitId);
      expect([deleted, await lake.rows()]).toEqual([[], WITH_MINE]);
    });
  });

  describe("a request that the transport sends twice", () => {
    test("is recognised as its own commit", async () => {
      const lake = await newLake(format);
      const { commitResult, attempts } = await lake.open(atCommits((call) => after(call.run)(call))).append("3:me");
      expect([commitResult.version, await lake.version(), attempts]).toEqual([lake.first + 1, lake.first + 1, 1]);
      expect(await lake.rows()).toEqual(WITH_MINE);
    });

    test("is not taken for a lost race when cleanup removes the evidence", async () => {
      const lake = await newLake(format, checkpointed(format));
      const twice = async (call) => {
        await call.run();
        const created = await call.run();
        await lake.open().append("4:r");
        await lake.other.forgetHistory();
        return created;
      };
      const appending = lake.open(atCommits(twice)).append("3:me");
      // Only Delta's newest version shows which files earlier commits added.
      if (format === "delta") expect((await appending).commitResult.version).toBe(lake.first + 1);
      else await expect(appending).rejects.toThrow(CommitUnknownError);
      expect(await lake.rows()).toEqual([...WITH_MINE, "4:r"]);
    });
  });

  describe("a write that arrives late", () => {
    const holdIn = (held) => (call) => (held.push(call), drop());

    test("was reported as unknown, never as failed, and leaves the table readable", async () => {
      const lake = await newLake(format);
      const held = [];
      const handle = lake.open((call) => (call.method === "create" ? holdIn(held)(call) : call.run()));
      await expect(handle.append("3:me")).rejects.toThrow(CommitUnknownError);
      expect(await lake.rows()).toEqual(START);
      for (const call of held) await call.run();
      expect(await lake.rows()).toEqual(WITH_MINE);
    });

    test("counts once if it lands just before the retry", async () => {
      const lake = await newLake(format);
      const held = [];
      const { commitResult } = await lake
        .open(
          atCommits(
            holdIn(held),
            after(() => held[0].run()),
          ),
        )
        .append("3:me");
      expect([commitResult.version, await lake.rows()]).toEqual([lake.first + 1, WITH_MINE]);
    });

    test("cannot land once a rival has its place", async () => {
      const lake = await newLake(format);
      const held = [];
      await lake
        .open(
          atCommits(
            holdIn(held),
            after(() => lake.open().append("4:r")),
          ),
        )
        .append("3:me");
      expect([await held[0].run(), await lake.rows()]).toEqual([false, [...WITH_MINE, "4:r"]]);
    });
  });

  test("a store that fails after the commit point does not fail the call", async () => {
    const lake = await newLake(format, checkpointed(format));
    await lake.open(outageFrom((call) => call.run())).append("3:me");
    expect(await lake.rows()).toEqual(WITH_MINE);
  });

  test("a handle that is refreshed at any point of a commit loses no row", async () => {
    for (let point = 0, calls = Infinity; point < calls; point++) {
      const lake = await newLake(format);
      let count = 0;
      const handle = lake.open(async (call) => {
        const result = await call.run();
        if (count++ === point)
          await lake
            .open()
            .append("4:r")
            .then(() => handle.format.load());
        return result;
      });
      await handle.append("3:me");
      if (point >= count) calls = 0;
      else expect(await lake.rows(), `after call ${point}`).toEqual([...WITH_MINE, "4:r"]);
    }
  });

  test.each(["missing", "behind"])("a hint that is %s hides no version from readers or writers", async (state) => {
    const lake = await newLake(format, checkpointed(format));
    const reader = lake.open();
    await reader.format.load();
    for (const row of ["3:me", "4:me"]) await lake.open().append(row);
    const hint = lake.files().find((file) => /version-hint|_last_checkpoint/.test(file));
    const stale = format === "delta" ? '{"version":1,"size":5}' : "1";
    await (state === "missing" ? lake.store.delete(hint) : lake.store.put(hint, toUtf8(stale)));
    expect([await lake.version(), (await reader.format.load()).version]).toEqual([lake.first + 2, lake.first + 2]);
    expect((await lake.open().append("5:me")).commitResult.version).toBe(lake.first + 3);
  });

  describe("a slow writer", () => {
    const moveOn = async (lake) => {
      for (const row of ["4:r", "5:r"]) await lake.open().append(row);
      await lake.other.forgetHistory();
    };

    test("does not replace the commit that overtook it", async () => {
      const lake = await newLake(format);
      const { commitResult } = await lake.open(atCommits(after(() => lake.open().append("4:r")))).append("3:me");
      expect(commitResult.version).toBe(lake.first + 2);
      expect(await lake.rows({ version: lake.first + 1 })).toEqual([...START, "4:r"]);
    });

    test("does not take a version that was cleaned up to be free", async () => {
      const lake = await newLake(format, checkpointed(format));
      const handle = lake.open();
      await handle.format.load();
      await moveOn(lake);
      expect((await handle.append("3:me")).commitResult.version).toBe(lake.first + 3);
      expect(await lake.rows()).toEqual([...WITH_MINE, "4:r", "5:r"]);
    });

    test.each(["arrives", "is lost", "is followed by a retryable fault"])(
      "is never acknowledged for a version that no reader sees, when the reply %s",
      async (reply) => {
        const lake = await newLake(format, checkpointed(format));
        let faults = 0;
        const slow = atCommits(async (call) => {
          await moveOn(lake);
          if (reply.endsWith("fault")) faults = 3;
          return reply === "is lost" ? loseReply(call) : call.run();
        });
        const handle = lake.open((call) => (faults-- > 0 ? drop() : slow(call)));
        const appending = handle.append("3:me");
        // The other engine leaves no metadata log on Iceberg, so nothing there shows that the commit was lost.
        if (format === "delta") expect((await appending).commitResult.version).toBe(lake.first + 3);
        else await expect(appending).rejects.toThrow(CommitUnknownError);
        expect(await lake.rows()).toEqual([...(format === "delta" ? WITH_MINE : START), "4:r", "5:r"]);
      },
    );
  });

  test("an overwrite from a stale version does not replace rows that it never read", async () => {
    const lake = await newLake(format);
    const handle = lake.open();
    const pinned = await handle.format.load();
    const options = { start: async () => pinned, retry: { maxAttempts: 1 } };
    await handle.run((tx) => tx.overwrite([1], "1:first"), options);
    await expect(handle.run((tx) => tx.overwrite([1], "1:second"), options)).rejects.toMatchObject({
      code: "CONFLICT",
    });
    expect(await lake.rows()).toEqual(["1:first", "2:a"]);
  });

  describe("a replayed application transaction", () => {
    const load = (handle, version = 7) =>
      handle.run(async (tx) => (await tx.claim("loader", version)) && tx.append("3:me"));

    test("is skipped, and so is an older one", async () => {
      const lake = await newLake(format);
      await load(lake.open());
      for (const version of [7, 6]) expect((await load(lake.open(), version)).change).toBeUndefined();
      expect(await lake.rows()).toEqual(WITH_MINE);
    });

    test("lands once when replays race, through one handle or several", async () => {
      const lake = await newLake(format);
      const shared = lake.open();
      const outcomes = await Promise.all([shared, shared, lake.open(), lake.open()].map((handle) => load(handle)));
      expect(outcomes.filter(({ change }) => change)).toHaveLength(1);
      expect(await lake.rows()).toEqual(WITH_MINE);
      expect(lake.files().filter((file) => file.endsWith(".parquet"))).toHaveLength(3);
    });

    test("is skipped after checkpoints and expiry have removed the commit", async () => {
      const lake = await newLake(format, checkpointed(format));
      const { commitResult } = await load(lake.open());
      for (const row of ["4:r", "5:r"]) await lake.open().append(row);
      await lake.other.forgetHistory();
      await expect(lake.rows({ version: commitResult.version })).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
      expect((await load(lake.open())).change).toBeUndefined();
    });
  });

  describe("a definite failure leaves no file behind", () => {
    test("wherever the store refuses a call", async () => {
      for (let point = 0; ; point++) {
        const lake = await newLake(format);
        const before = lake.files();
        let count = 0;
        const refuse = (call) => (count++ === point ? Promise.reject(new NotWrittenError("no")) : call.run());
        const error = await lake
          .open(refuse)
          .run((tx) => tx.overwrite([1], "1:me"))
          .then(
            () => undefined,
            (it) => it,
          );
        if (error) expect([error.code, lake.files()], `at call ${point}`).toEqual(["STORAGE", before]);
        else expect(await lake.rows()).toEqual(["1:me", "2:a"]);
        if (point >= count) break;
      }
    });

    test("when the work throws, even another commit's unknown outcome", async () => {
      const lake = await newLake(format);
      const [before, error] = [lake.files(), new CommitUnknownError("another", "no reply")];
      const work = (tx) => tx.append("3:me").then(() => Promise.reject(error));
      await expect(lake.open().run(work)).rejects.toBe(error);
      expect(lake.files()).toEqual(before);
    });

    test("when the caller cancels after a lost race", async () => {
      const lake = await newLake(format);
      const controller = new AbortController();
      const mine = [];
      const race = atCommits(
        after(() =>
          lake
            .open()
            .append("4:r")
            .then(() => controller.abort(new Error("stop"))),
        ),
      );
      const handle = lake.open((call) => (call.method === "put" && mine.push(call.location), race(call)));
      await expect(handle.append("3:me", { signal: controller.signal })).rejects.toThrow("stop");
      expect(mine).not.toEqual([]);
      expect(lake.files().filter((file) => mine.includes(file))).toEqual([]);
    });
  });
});
