import { expect, it } from "vitest";
import { WriteGate } from "../../src/transaction/write-gate.js";
import { fakeTime } from "../support/fake-time.js";

/** Each call resolves with the times at which its work started and ended. */
function scene() {
  const time = fakeTime();
  const gate = new WriteGate(time);
  const lasting = (milliseconds) => async () => {
    const start = time.elapsed();
    await time.sleep(milliseconds);
    return [start, time.elapsed()];
  };
  return {
    time,
    gate,
    write: (milliseconds, mustNotLose = false) => gate.write({ mustNotLose }, lasting(milliseconds)),
    commit: (milliseconds, signal?) => gate.between(lasting(milliseconds), signal),
  };
}

it("commits between writes that always overlap", async () => {
  const { time, write, commit } = scene();
  const spans = [];
  const loop = async (delay) => {
    await time.sleep(delay);
    while (time.elapsed() < 3000) spans.push(await write(300));
  };
  const ended = Promise.all([
    commit(0)
      .then(() => time.sleep(200))
      .then(() => commit(10)),
    loop(0),
    loop(150),
  ]);
  await time.pass(4000);
  const [[start, end]] = await ended;
  expect(end).toBeLessThan(2000);
  expect(spans.filter(([from, to]) => from < end && to > start)).toEqual([]);
});

it("holds no write back while it waits for a long one, and overtakes that in the end", async () => {
  const { time, write, commit } = scene();
  void write(100_000);
  const committed = commit(10);
  await time.pass(500);
  const short = write(5);
  await time.pass(40_000);
  expect(await short).toEqual([500, 505]);
  expect(await committed).toEqual([30_100, 30_110]);
});

it("never overtakes a write that cannot be tried again", async () => {
  const { time, write, commit } = scene();
  void write(100_000, true);
  await Promise.all([expect(commit(10)).rejects.toThrow("gave way"), time.pass(40_000)]);
});

it("a slow commit holds a write for a second, or to its end if the write must not lose", async () => {
  const { time, write, commit } = scene();
  void commit(5000);
  await time.pass(10);
  const writes = Promise.all([write(5), write(5, true)]);
  await time.pass(6000);
  expect((await writes).map(([start]) => start)).toEqual([1000, 5000]);
});

it("a write that awaits another write is no deadlock", async () => {
  const { time, gate, write, commit } = scene();
  void write(10);
  const committed = commit(10);
  await time.pass(5);
  const outer = gate.write({ mustNotLose: true }, () => time.sleep(20).then(() => write(5)));
  await time.pass(1000);
  expect(await outer).toEqual([110, 115]);
  expect((await committed)[0]).toBe(115);
});

it("a signal ends the wait, and opens the gate", async () => {
  const { time, write, commit } = scene();
  const controller = new AbortController();
  void write(10);
  const stopped = expect(commit(10, controller.signal)).rejects.toThrow("stop");
  await time.pass(5);
  void write(1000);
  await time.pass(10);
  const held = write(5);
  controller.abort(new Error("stop"));
  await time.pass(20);
  await stopped;
  expect(await held).toEqual([15, 20]);
});
