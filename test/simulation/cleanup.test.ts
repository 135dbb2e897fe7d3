import { expect, test } from "vitest";
import { simulate } from "./simulate.js";

const CALM = { readers: 0, faults: 0, retry: {}, machines: 4, upkeep: 2 };
const RESTORES = {
  ...CALM,
  mix: { transactions: ["append"], foreign: [], writers: 1 },
  restores: 3,
  unattended: false,
};
const YOUNG = {
  ...CALM,
  mix: { transactions: ["append", "deleteHalf"], foreign: [], writers: 5 },
  upkeep: 4,
  unattended: true,
  restores: 0,
  commitFaults: 0.6,
};

const withCleanup = (change) => (format) => {
  const { cleanup } = format;
  Object.defineProperty(format, "cleanup", { value: Object.assign(cleanup, change(cleanup)) });
};

/** Changes what a vacuum learns when it announces its files. */
const withAnnouncement = (change) =>
  withCleanup((cleanup) => {
    const announce = cleanup.announce.bind(cleanup);
    return { announce: async (locations) => change(await announce(locations)) };
  });

const recoveringAs = (outcome) => (format) => {
  const prepare = format.prepare.bind(format);
  format.prepare = async (...parameters) => Object.assign(await prepare(...parameters), { recover: outcome });
};

const withdrawAtOnce = async (announcement) => (await announcement.withdraw(), announcement);
const LOST_FILES = /is retained, yet lost|\.(parquet|bin) is missing/;

test.each([
  ["a vacuum's announcement", 234, RESTORES, withAnnouncement(withdrawAtOnce), LOST_FILES],
  ["a restore's announcement", 46, RESTORES, withAnnouncement((it) => ({ ...it, restoring: [] })), LOST_FILES],
  [
    "the search for a Delta commit whose history has expired",
    86,
    YOUNG,
    recoveringAs(async () => "lost"),
    /more than once|yet lost/,
  ],
])("without %s, the checker finds harm", { timeout: 120_000 }, async (_, first, plan, weaken, harm) => {
  for (let seed = first; seed < first + 600; seed += 2) {
    const { failure } = await simulate(seed, { plan, weaken });
    if (!harm.test(failure?.message)) continue;
    expect((await simulate(seed, { plan })).failure).toBeUndefined();
    return;
  }
  expect.unreachable("No schedule was harmed.");
});

test.each([
  ["restores beside vacuums", RESTORES, 2, ["restoring", "vacuumed", "VERSION_NOT_FOUND"]],
  ["writers beside young expiry", YOUNG, 1, ["expired", "ran again", "took a freed name", "deleted manifests"]],
])("%s keep every promise", { timeout: 600_000 }, async (_, plan, step, situations) => {
  const met = new Set();
  for (let index = 0; index < 60; index++) {
    const { failure, seen, trace } = await simulate(index * step, { plan });
    if (failure) throw new Error(`Seed ${index * step}: ${failure.message}\n${trace.join("\n")}`, { cause: failure });
    for (const situation of seen) met.add(situation);
  }
  expect(situations.filter((it) => !met.has(it))).toEqual([]);
});
