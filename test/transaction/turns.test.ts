import { describe, expect, test } from "vitest";
import { NotWrittenError } from "../../src/storage/store.js";
import { toUtf8 } from "../../src/util/bytes.js";
import { FORMATS } from "./lake.js";
import { MASKS } from "./rows.js";
import { timedLake } from "./timed-lake.js";

const FOLDER = "/t/_varve/turns";
const TICKET = `${FOLDER}/000000000001-00000000-0000-0000-0000-000000000000.json`;
const CLAIMS_ALL = toUtf8(JSON.stringify({ claim: "any", leaseMs: 0, renewal: 1 }));

/** Reads key 1, thinks, and writes. `think` is given the number of the run. */
function slow(handle, think = (_run) => handle.sleep(1000, void _run), options = {}) {
  let runs = 0;
  const work = async (tx) => {
    await tx.read([1]);
    await think(++runs);
    await tx.append("1:slow");
  };
  return handle.run(work, options).then((outcome) => ({ ...outcome, runs }));
}

const append = (handle, key, options?) => (index) => handle.run((tx) => tx.append(`${key}:r${index}`), options);
const rewrite = (handle, options?) => (index) => handle.run((tx) => tx.overwrite([1], `1:r${index}`), options);
const longest = (outcomes) => Math.max(...outcomes.map(({ tookMs }) => tookMs));
const waits = ({ events }) => events.filter(({ reason }) => reason === "turn");
const isTicket = ({ location }) => location.startsWith(FOLDER);

/** Plays a starving write beside a rival that keeps writing until it has ended. */
function beside(lake, starving, write, everyMs?) {
  return lake.play(() => {
    const victim = starving();
    return Promise.all([victim, lake.keepWriting(write, victim, everyMs)]);
  });
}

/** Work that cannot run again, as between BEGIN and COMMIT, which its caller tries until it commits. Gives the tries. */
async function retried(handle, thinkMs, pauseMs = 0) {
  for (let tries = 1; ; tries++) {
    const outcome = await slow(handle, () => handle.sleep(thinkMs), { runsOnce: true }).catch((error) => error);
    if (outcome.code !== "CONFLICT") return tries;
    await handle.sleep(pauseMs);
  }
}

/** Has a write take a turn and keep it for `holdMs`, and resolves when its run in the turn has begun. */
async function holdTurn(lake, holdMs, { handle = lake.open(), ...options } = {}) {
  const rival = lake.open();
  let begin;
  const begun = new Promise((resolve) => (begin = resolve));
  const think = (run) =>
    run === 1 ? append(rival, 1)(0).then(() => handle.sleep(1000)) : (begin(), handle.sleep(run === 2 ? holdMs : 0));
  const outcome = slow(handle, think, options);
  outcome.catch(() => undefined);
  await begun;
  return { handle, outcome };
}

describe.each(FORMATS)("%s", (format) => {
  test.each([
    ["appends", (handle) => append(handle, 1), {}],
    ["overwrites", rewrite, {}],
    ["overwrites, merge-on-read", rewrite, { properties: MASKS[format].vectors, files: [["1:a", "2:a"]] }],
    ["appends with one attempt each", (handle) => append(handle, 1, { retry: { maxAttempts: 1 } }), {}],
    ["overwrites with one attempt each", (handle) => rewrite(handle, { retry: { maxAttempts: 1 } }), {}],
  ])("a one-second transaction runs twice beside a rival that %s", async (_, write, table) => {
    const lake = await timedLake(format, table);
    const rival = lake.open();
    const [{ runs, tookMs }, rivals] = await beside(lake, () => slow(lake.open()), write(rival));
    expect([runs, lake.tickets()]).toEqual([2, []]);
    expect(tookMs).toBeLessThan(2200);
    expect(longest(rivals)).toBeLessThan(1200);
    expect(waits(rival)).toEqual([{ type: "wait", reason: "turn", table: "/t", durationMs: expect.any(Number) }]);
  });

  test.each([
    ["its only file asks at its first loss", [["1:a"]], 2, 1],
    ["one file of many asks for no turn", [["1:a"], ["2:a"], ["3:a"], ["4:a"]], 2, 0],
  ])("a long update that must redo %s", async (_, files, expectedRuns, turnsTaken) => {
    const lake = await timedLake(format, { files });
    const tickets = [];
    const work = async (tx) => {
      await tx.repairing(undefined, undefined, (row) => `${row}+`, 1);
      if (tickets.push(lake.tickets().length) === 1) await rewrite(lake.open())(0);
      await lake.sleep(2000);
    };
    await lake.play(() => lake.open().run(work));
    expect([tickets.length, tickets.at(-1)]).toEqual([expectedRuns, turnsTaken]);
  });

  test.each([
    [0, 1500, 2],
    [0, 400, 4],
    [10, 1500, 2],
  ])("work that its caller tries again gets a turn: latency %d, %d ms a try", async (latencyMs, thinkMs, tries) => {
    const lake = await timedLake(format, { latencyMs });
    const [outcome, rivals] = await beside(lake, () => retried(lake.open(), thinkMs), append(lake.open(), 1));
    expect([outcome, lake.tickets()]).toEqual([tries, []]);
    expect(longest(rivals)).toBeLessThan(thinkMs + (latencyMs ? 1800 : 200));
  });

  test.each([
    ["long after the last", 1500, 11_000],
    ["after one that was slow enough to be typed", 11_000, 0],
  ])("a try %s takes no turn", async (_, thinkMs, pauseMs) => {
    const lake = await timedLake(format);
    const handle = lake.open();
    const tickets = [];
    const think = () => append(lake.open(), 1)(tickets.push(lake.tickets().length)).then(() => lake.sleep(thinkMs));
    const lose = () => expect(slow(handle, think, { runsOnce: true })).rejects.toMatchObject({ code: "CONFLICT" });
    await lake.play(() => lose().then(() => lake.sleep(pauseMs).then(lose)));
    expect(tickets).toEqual([0, 0]);
  });

  test("a rival on the same handle gives way without blocking the holder's commit", async () => {
    const lake = await timedLake(format);
    const handle = lake.open();
    const [{ runs }, rivals] = await beside(lake, () => slow(handle), append(handle, 1));
    expect([runs, longest(rivals) < 1200]).toEqual([2, true]);
  });

  test("on a remote store the rival notices, and looks at most once a second until it does", async () => {
    const lake = await timedLake(format, { latencyMs: 10 });
    const looks = [];
    const rival = lake.open({ around: (call) => (call.location === FOLDER && looks.push(lake.now()), call.run()) });
    const [{ runs }] = await beside(lake, () => slow(lake.open(), () => lake.sleep(2000)), append(rival, 1));
    expect(runs).toBe(2);
    expect(Math.min(looks[1] - looks[0], looks[2] - looks[1])).toBeGreaterThanOrEqual(1000);
  });

  test("a remote write that meets no contention takes no longer for turns, even if the listing is slow", async () => {
    const lake = await timedLake(format, { latencyMs: 10 });
    const around = (call) => (isTicket(call) ? lake.sleep(5000).then(call.run) : call.run());
    await lake.play(() => append(lake.open(), 3)(0));
    const without = await lake.play(() => append(lake.open({ takesTurns: false }), 3)(1));
    const taking = await lake.play(() => append(lake.open({ around }), 3)(2));
    // The second of these has one more version to read.
    expect(taking.tookMs).toBeLessThanOrEqual(without.tookMs + 10);
  });

  test("starving writers go in the order of asking", async () => {
    const lake = await timedLake(format);
    const starving = () => Promise.all([600, 0, 300].map((delay) => lake.sleep(delay).then(() => slow(lake.open()))));
    const [outcomes] = await beside(lake, starving, append(lake.open(), 1));
    const [third, first, second] = outcomes.map(({ commitResult }) => commitResult.version);
    expect([first < second, second < third, outcomes.map(({ runs }) => runs)]).toEqual([true, true, [2, 2, 2]]);
  });

  test.each([
    ["an append of other keys", (tx) => tx.append("2:r"), {}, false],
    ["a delete of other keys", (tx) => tx.delete([2]), {}, false],
    ["an append that the holder may miss", (tx) => tx.append("1:r"), { isolation: "write-serializable" }, false],
    ["an append that it may not", (tx) => tx.append("1:r"), {}, true],
    ["a delete of its keys", (tx) => tx.delete([1]), { isolation: "snapshot" }, true],
    ["a change of definition", async (tx) => tx.alter("2"), {}, true],
  ])("only those who would defeat the holder wait: %s", async (_, work, options, doesWait) => {
    const lake = await timedLake(format);
    const holder = lake.open();
    const think = (run) => (run === 1 ? rewrite(lake.open())(0) : Promise.resolve()).then(() => lake.sleep(1000));
    const rival = () => lake.untilTickets(1).then(() => lake.open().run(work));
    const [{ runs }, { tookMs }] = await lake.play(() => Promise.all([slow(holder, think, options), rival()]));
    expect([runs, tookMs > 900]).toEqual([2, doesWait]);
  });

  test("a holder whose next run reads other rows claims every commit", async () => {
    const lake = await timedLake(format);
    let runs = 0;
    const work = async (tx) => (await tx.read([1 + (runs++ % 2)]), await lake.sleep(1000), tx.append("9:slow"));
    const rivals = [1, 2].map((key) => append(lake.open(), key));
    await lake.play(() => {
      const victim = lake.open().run(work);
      return Promise.all(rivals.map((write) => lake.keepWriting(write, victim)));
    });
    expect(runs).toBeLessThanOrEqual(4);
  });

  test("an append on a slow link that loses every race for the version gets through", async () => {
    const lake = await timedLake(format);
    const around = (call) => (call.method === "create" ? lake.sleep(300).then(call.run) : call.run());
    const [{ attempts }] = await beside(lake, () => append(lake.open({ around }), 3)(0), append(lake.open(), 4));
    expect(attempts).toBeLessThanOrEqual(8);
  });

  test("short conflicts are settled without tickets", async () => {
    const lake = await timedLake(format);
    const written = [];
    const around = (call) => (call.method === "put" && isTicket(call) && written.push(call), call.run());
    await lake.play(() => Promise.all([1, 2, 3, 4].map(() => slow(lake.open({ around }), () => lake.sleep(10)))));
    expect(written).toEqual([]);
  });

  test("a job far longer than the shortest turn gets through", async () => {
    const lake = await timedLake(format);
    const [{ runs }] = await beside(
      lake,
      () => slow(lake.open(), () => lake.sleep(20_000)),
      append(lake.open(), 1),
      4000,
    );
    expect(runs).toBe(2);
  });

  test.each([
    ["that hangs", () => undefined, 6000],
    ["that is killed", ({ handle }) => (handle.isDead = true), 3200],
    ["whose runtime closes", ({ handle }) => handle.lifetime.end(), 50],
  ])("a holder %s delays a rival for a bounded time", async (_, befall, mostMs) => {
    const lake = await timedLake(format);
    const { tookMs } = await lake.play(async () => {
      const holder = await holdTurn(lake, 100_000);
      const writing = append(lake.open(), 1)(1);
      await lake.sleep(20);
      await befall(holder);
      return writing;
    });
    expect([tookMs >= 20, tookMs < mostMs, lake.tickets()]).toEqual([true, true, []]);
  });

  test("a holder that blocked its event loop and is then killed delays a rival by that time more", async () => {
    const lake = await timedLake(format);
    const handle = lake.open();
    const { tookMs } = await lake.play(async () => {
      handle.blockedMs = 6000;
      await handle.turns.tryLease("job");
      await lake.sleep(7000);
      handle.isDead = true;
      const [rival, start] = [lake.open(), lake.now()];
      while (!(await rival.turns.tryLease("job").then((lease) => lease?.release().then(() => true))))
        await lake.sleep(100);
      return { tookMs: lake.now() - start };
    });
    expect(Math.round(tookMs / 1000)).toBe(9);
  });

  test("a signal ends a wait for a turn, in line or not, and leaves no ticket or file", async () => {
    const lake = await timedLake(format);
    const controller = new AbortController();
    const { signal } = controller;
    await lake.play(async () => {
      const inLine = slow(lake.open(), () => lake.sleep(1500), { signal });
      await holdTurn(lake, 3000);
      const givingWay = append(lake.open(), 1, { signal })(1);
      await lake.untilTickets(2);
      controller.abort(new Error("enough"));
      const start = lake.now();
      const results = await Promise.allSettled([inLine, givingWay]);
      expect(results.map(({ reason }) => reason?.message)).toEqual(["enough", "enough"]);
      expect([lake.now() - start, lake.tickets().length]).toEqual([0, 1]);
    });
    expect(await lake.rows()).toEqual(["1:a", "1:r0", "1:slow", "2:a"]);
  });

  test("a write that the holder's own function awaits does not wait for it", async () => {
    const lake = await timedLake(format);
    const inner = lake.open();
    const think = (run) => (run < 4 ? append(inner, 1)(run).then(() => lake.sleep(1000)) : undefined);
    const { runs } = await lake.play(() => slow(lake.open(), think));
    expect([runs, waits(inner)]).toEqual([4, []]);
  });

  test("beside an engine that takes no turns, a hopeless write holds others back less and less", async () => {
    const lake = await timedLake(format);
    const [other, rival] = [lake.open({ takesTurns: false }), lake.open()];
    const [error] = await lake.play(() => {
      const victim = slow(lake.open(), undefined, { retry: { totalTimeoutMs: 50_000 } }).catch((it) => it);
      return Promise.all([victim, ...[other, rival].map((it) => lake.keepWriting(append(it, 1), victim, 900))]);
    });
    expect(error.message).toContain("retry.totalTimeoutMs");
    expect(waits(rival).reduce((total, { durationMs }) => total + durationMs, 0)).toBeLessThan(25_000);
  });

  test("totalTimeoutMs ends a wait, and the write then makes its attempt", async () => {
    const lake = await timedLake(format);
    const { tookMs, attempts } = await lake.play(async () => {
      await holdTurn(lake, 3000);
      return append(lake.open(), 1, { retry: { totalTimeoutMs: 300 } })(1);
    });
    expect([Math.round(tookMs / 10), attempts]).toEqual([30, 1]);
  });

  test("appends with one attempt each all land, though they wake together", async () => {
    const lake = await timedLake(format, { latencyMs: 5 });
    const outcomes = await lake.play(async () => {
      const handles = [1, 2, 3, 4].map(() => lake.open());
      await holdTurn(lake, 3000);
      return Promise.all(handles.map((handle, index) => append(handle, 1, { retry: { maxAttempts: 1 } })(index)));
    });
    expect(outcomes.map(({ attempts, tookMs }) => [attempts, tookMs > 2000])).toEqual(Array(4).fill([1, true]));
  });

  test.each([
    [0, 0],
    [500, 1],
  ])("with maxTurnMs %d a write holds others back for no longer", async (maxTurnMs, turnsTaken) => {
    const lake = await timedLake(format);
    const rival = lake.open();
    const options = { maxTurnMs, retry: { maxAttempts: 2 } };
    const starving = () => slow(lake.open(), () => lake.sleep(3000), options).catch((it) => it);
    const [{ code }, rivals] = await beside(lake, starving, append(rival, 1), 500);
    expect([code, waits(rival).length, longest(rivals) <= 550]).toEqual(["CONFLICT", turnsTaken, true]);
  });

  test.each([-1e9, 1e9])("a rival whose clock is off by %d ms costs at most one more run", async (skewMs) => {
    const lake = await timedLake(format);
    const [{ runs }] = await beside(lake, () => slow(lake.open()), append(lake.open({ skewMs }), 1));
    expect(runs).toBeLessThanOrEqual(3);
  });

  test("a ticket that is lost is written again", async () => {
    const lake = await timedLake(format);
    const lose = () => lake.untilTickets(1).then(() => lake.store.delete(lake.tickets()[0]));
    const [[{ runs }]] = await beside(lake, () => Promise.all([slow(lake.open()), lose()]), append(lake.open(), 1));
    expect(runs).toBe(3);
  });
});

describe("the files", () => {
  const refusing = (methods) => (call) =>
    isTicket(call) && methods.includes(call.method) ? Promise.reject(new NotWrittenError("denied")) : call.run();

  test.each(["", "{", "null", '{"claim":{"rows":7},"leaseMs":1}', "\u{ff}"])(
    "the garbled ticket %j holds nobody back, and is removed once it is old",
    async (text) => {
      const lake = await timedLake("delta");
      await lake.store.put(TICKET, Buffer.from(text, "latin1"));
      await lake.store.put(`${FOLDER}/notes.txt`, CLAIMS_ALL);
      expect((await lake.play(() => append(lake.open(), 1)(0))).tookMs).toBe(0);
      await lake.play(() => lake.sleep(60_000).then(() => append(lake.open(), 1)(1)));
      expect(lake.tickets()).toEqual([`${FOLDER}/notes.txt`]);
    },
  );

  test("a ticket that cannot be deleted delays a handle once, and nobody when it is old", async () => {
    const lake = await timedLake("delta");
    await lake.store.put(TICKET, CLAIMS_ALL);
    const open = () => lake.open({ around: refusing(["delete"]) });
    const seconds = async (handle) => Math.round((await lake.play(() => append(handle, 1)(0))).tookMs / 1000);
    const handle = open();
    expect([await seconds(handle), await seconds(handle)]).toEqual([3, 0]);
    await lake.play(() => lake.sleep(25_000));
    expect(await seconds(open())).toBe(0);
  });

  test.each([["put"], ["list"], ["read"], ["delete"]])(
    "a store that refuses to %s gives one warning",
    async (method) => {
      const lake = await timedLake("delta");
      const handle = lake.open({ around: refusing([method]) });
      const think = (run) => (run < 4 ? append(lake.open(), 1)(run).then(() => lake.sleep(1000)) : undefined);
      expect((await lake.play(() => slow(handle, think))).runs).toBe(4);
      expect(handle.events.filter(({ type }) => type === "warning")).toMatchObject([{ code: "TURNS_UNAVAILABLE" }]);
    },
  );

  test("one of several handles gets a job's lease, and another does once it is released or has lapsed", async () => {
    const lake = await timedLake("delta", { latencyMs: 5 });
    const handles = [1, 2, 3].map(() => lake.open());
    const tryAll = (some) => Promise.all(some.map(({ turns }) => turns.tryLease("job")));
    await lake.play(async () => {
      const first = (await tryAll(handles)).filter(Boolean);
      expect(first).toHaveLength(1);
      await lake.sleep(30_000);
      expect(await tryAll(handles)).toEqual([undefined, undefined, undefined]);
      await first[0].release();
      expect(await handles[0].turns.tryLease("job")).toBeDefined();
      handles[0].isDead = true;
      expect(await handles[1].turns.tryLease("job")).toBeUndefined();
      await lake.sleep(3100);
      await (await handles[1].turns.tryLease("job")).release();
    });
    expect(lake.tickets()).toEqual([]);
  });
});
