import { expect, it } from "vitest";
import { Maintainer } from "../../../src/table/maintenance/background/maintainer.js";
import { fakeTime } from "../../support/fake-time.js";
import { range } from "../../support/tables.js";

/** Starts a maintainer with one commit. Its runs have these outcomes, and then `finished`. */
function start(...outcomes) {
  const time = fakeTime();
  const scene = { time, runs: [], hasEnded: false };
  const maintainer = new Maintainer(time, new AbortController().signal, {
    run: async () => (scene.runs.push(Math.floor(time.elapsed() / 1000)), outcomes.shift() ?? "finished"),
    onEnd: () => (scene.hasEnded = true),
  });
  const commit = () => maintainer.record({ filesAdded: 1, filesMasked: 0 });
  void maintainer.start();
  commit();
  return Object.assign(scene, { maintainer, commit });
}

it("looks after the first commit, after many, and a minute after the last, and then ends", async () => {
  const scene = start();
  for (const commits of [0, 3, 10, 1]) {
    range(0, commits).forEach(scene.commit);
    await scene.time.pass(5000);
  }
  expect([scene.runs, scene.time.keepsAlive, scene.hasEnded]).toEqual([[0, 10], 0, false]);
  await scene.time.pass(200_000);
  expect([scene.runs, scene.hasEnded]).toEqual([[0, 10, 71], true]);
});

it("backs off after failures, whatever is committed, and lets the process exit meanwhile", async () => {
  const { time, runs, commit } = start("failed", "failed", "failed");
  await time.pass(100);
  range(0, 50).forEach(commit);
  expect(time.keepsAlive).toBe(0);
  await time.pass(20_000);
  expect(runs).toEqual([0, 2, 6, 14]);
});

it("gives up on a table that keeps failing and gets no commit", async () => {
  const scene = start(...range(0, 50).map(() => "failed"));
  await scene.time.pass(3_600_000);
  expect([scene.runs.length, scene.hasEnded]).toEqual([10, true]);
});

it("keeps the process alive for a caller who waits, until another process has let go and the work is done", async () => {
  const { time, runs, maintainer } = start("busy", "busy", "busy", "unfinished");
  await time.pass(100);
  const settled = maintainer.settle(undefined).then(() => runs.length);
  await time.pass(100);
  expect(time.keepsAlive).toBe(1);
  await time.pass(2000);
  expect([await settled, time.keepsAlive]).toEqual([5, 0]);
});
