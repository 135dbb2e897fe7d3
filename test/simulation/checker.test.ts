import { describe, expect, test } from "vitest";
import { ALL_ROWS } from "../../src/model/table/predicate.js";
import { RowMask } from "../../src/model/table/row-mask.js";
import { CONFLICT_RULES } from "../../src/transaction/conflicts.js";
import { REPAIR_RULES } from "../../src/transaction/repair.js";
import { formatOf, simulate } from "./simulate.js";
import { MIXES } from "./workload.js";

const without = (name, plan?) => ({ plan, rules: CONFLICT_RULES.filter((rule) => rule.name !== name) });

/** The rules, told something else about the loser. */
const withLoser = (change) =>
  CONFLICT_RULES.map((rule) => ({
    ...rule,
    check: (winner, loser) => rule.check(winner, { ...loser, ...change(loser) }),
  }));

/** Passes each answer of `commitsBetween` through a change. */
function withWinners(format, change) {
  const between = format.commitsBetween.bind(format);
  format.commitsBetween = async (base, head) => change(await between(base, head));
}

/** Narrows the search for a rare order of commits, to keep it short. */
const aimedAt = (step) => ({
  mix: MIXES.find(({ foreign }) => foreign.includes(step)),
  ...{ writers: 5, faults: 0, commitFaults: 0, retry: {}, levels: ["serializable"] },
});

const among = (...transactions) => ({ ...aimedAt("compact"), mix: { transactions, foreign: [] } });

const ON_ROWS = { ...aimedAt("compact"), mix: MIXES.find(({ masks }) => masks), masks: "vectors" };

/** Keeps from every row test the rows for which `ignores` holds. */
const blindTo = (ignores) => ({
  plan: ON_ROWS,
  weakenRun(transaction) {
    const files = transaction.files.bind(transaction);
    const wasRead = ({ file }) => transaction.reads.files.has(file.location);
    transaction.files = (filter, test) => files(filter, (rows) => test(rows.filter((it) => !ignores(wasRead(it)))));
  },
});

const repairingBy = (rules, mix) => ({
  plan: { ...among(), mix: { foreign: [], ...mix } },
  repairRules: { ...REPAIR_RULES, ...rules },
});

const COMPACTING = { ...among(), mix: MIXES.find(({ compactions }) => compactions), masks: "vectors" };

const noRowsIn = async (files) => files.map(() => new RowMask());

const WITH_UPKEEP = { ...among("overwrite", "optimize"), upkeep: 2, writers: 3, clockJumps: 0 };

const contended = (contention) => ({
  contention: {
    kind: "conflicts",
    workMs: 1000,
    pauseMs: 400,
    writers: 1,
    mishap: undefined,
    sharesHandle: false,
    ...contention,
  },
});

/** Alters the `Turn` of each write. */
const withTurns =
  (change) =>
  (_format, { turns }) => {
    const begin = turns.begin.bind(turns);
    turns.begin = (...args) => {
      const turn = begin(...args);
      return Object.assign(turn, change(turn));
    };
  };

const STARVED = /did not commit within/;

/** Each safeguard, how to switch it off, and the harm that must then be found. */
const SAFEGUARDS = [
  ["the definition rule", without("definition", among("append", "alter")), /older definition/],
  ["the application rule", without("application", among("load")), /is a replay/],
  // Iceberg's manifest writer is a second guard: it fails the call sooner than remove a file that is gone.
  ["the same-file rule", without("same-file", aimedAt("compact")), /wrong rows|no good reason: .* has removed/],
  ["the read-file rule", without("read-file", among("readThenAppend", "delete")), /not serializable/],
  ["the new-rows rule", without("new-rows", among("readThenAppend")), /not serializable/],
  ["the appended-rows rule", without("appended-rows", among("readThenAppend", "append")), /not serializable/],
  [
    "the growth of the watched files",
    {
      plan: aimedAt("compact"),
      rules: withLoser(({ reads }) => ({ watched: [...reads.files.values()] })),
    },
    /not serializable/,
  ],
  ["the test of the rows that winners removed", blindTo((wasRead) => wasRead), /not serializable/],
  ["the test of the rows that winners added", blindTo((wasRead) => !wasRead), /not serializable/],
  [
    "the joining of masks",
    {
      plan: ON_ROWS,
      weakenRun(transaction) {
        const rebase = transaction.rebase.bind(transaction);
        transaction.rebase = (onto) =>
          rebase({ ...onto, withDeletes: onto.withDeletes.map((it) => ({ ...it, allDeleted: it.newlyDeleted })) });
      },
    },
    /wrong rows/,
  ],
  [
    "a repair's redoing of touched files",
    repairingBy({ isUnchanged: () => true }, { transactions: ["repairing", "deleteHalf"], masks: true }),
    /not serializable/,
  ],
  [
    "a repair's reading of new files",
    repairingBy(
      { remaining: (files, kept) => (kept.length > 0 ? [] : files) },
      { transactions: ["repairing", "append"] },
    ),
    /not serializable/,
  ],
  [
    "the choice of the groups that a compaction commits as they are",
    { plan: COMPACTING, compaction: () => ({ deletedRowsOf: noRowsIn }) },
    /wrong rows/,
  ],
  [
    "the carrying over of deletes",
    { plan: COMPACTING, compaction: () => ({ findRows: (_, targets) => noRowsIn(targets) }) },
    /wrong rows/,
  ],
  [
    "the carrying over of removed files",
    {
      plan: COMPACTING,
      compaction: ({ findRows }) => ({
        findRows: (rows, targets) =>
          findRows(
            rows.filter((it) => !it.except),
            targets,
          ),
      }),
    },
    /wrong rows/,
  ],
  ["the following of moved rows", { plan: COMPACTING, findRows: (_, targets) => noRowsIn(targets) }, /wrong rows/],
  [
    "the exception for a change of definition",
    {
      plan: {
        ...aimedAt("compact"),
        mix: { transactions: ["append", "alter"], foreign: [] },
        levels: ["write-serializable"],
      },
      rules: withLoser(() => ({ changesConfiguration: false })),
    },
    /not serializable/,
  ],
  [
    "the search for a commit's own id",
    {
      plan: { ...among("append"), commitFaults: 0.6 },
      weaken(format) {
        withWinners(format, (winners) => winners?.map((winner) => ({ ...winner, id: undefined })));
        format.findCommit = async () => undefined;
      },
    },
    /more than once|yet landed|acknowledged wrongly|wrong rows|is missing/,
  ],
  [
    "the check for a gap",
    { plan: aimedAt("forgetHistory"), weaken: (format) => withWinners(format, (it) => it ?? []) },
    /not serializable/,
  ],
  [
    "vacuum's care for older versions",
    {
      plan: WITH_UPKEEP,
      weaken(format) {
        const { cleanup } = format;
        const needs = cleanup.visitReachableFiles.bind(cleanup);
        Object.defineProperty(format, "cleanup", { value: cleanup });
        cleanup.visitReachableFiles = async (before, spare) => {
          for (const { location } of (await (await format.load()).files(ALL_ROWS)).files) spare(location);
          await needs(before, (location) => location.endsWith(".parquet") || spare(location));
        };
      },
    },
    /is retained, yet lost/,
  ],
  ["vacuum's retention", { plan: WITH_UPKEEP, vacuum: { olderThan: 0, force: true } }, /is retained, yet lost/],
  ["turns", { plan: contended({}), turnRules: { patienceMs: Infinity } }, STARVED],
  ["giving way to a turn", { plan: contended({}), weaken: withTurns(() => ({ giveWay: async () => false })) }, STARVED],
  [
    "turns for a writer that only loses races",
    { plan: { contention: { kind: "races", mishap: undefined } }, turnRules: { patienceMs: Infinity } },
    STARVED,
  ],
  [
    "the order of asking",
    { plan: contended({ writers: 3, workMs: 4000 }), turnRules: { precedes: (name, other) => name > other } },
    /served out of order/,
  ],
  [
    "the renewal of a ticket",
    {
      plan: contended({ workMs: 4000 }),
      weaken(_format, { machine: { environment } }) {
        const { sleep } = environment;
        // Only the renewal's timer lets the process exit.
        environment.sleep = (ms, signal, options) => sleep(options?.ref === false && ms < 1000 ? 1e9 : ms, signal);
      },
    },
    STARVED,
  ],
  [
    "the lapse of a dead holder's ticket",
    { plan: contended({ mishap: "dies" }), turnRules: { leaseMs: Infinity } },
    /rival's .* did not commit within/,
  ],
  [
    "the time limit of a turn",
    { plan: contended({ mishap: "hangs" }), turnRules: { minTurnMs: 1e6 } },
    /rival's .* did not commit within/,
  ],
];

/** Where a long search last ended. It starts there, and goes on if a change has made that schedule harmless. */
const FIRST_HARMED = {
  "the growth of the watched files": { delta: 26, iceberg: 117 },
  "the joining of masks": { delta: 22, iceberg: 37 },
  "the check for a gap": { delta: 36, iceberg: 43 },
  "the order of asking": { delta: 8, iceberg: 11 },
};

describe.each(["delta", "iceberg"])("%s", (format) => {
  const seeds = Array.from({ length: 4000 }, (_, seed) => seed).filter((seed) => formatOf(seed) === format);

  test.each(SAFEGUARDS)("without %s, the checker finds harm", async (name, sabotage, harm) => {
    for (const seed of seeds.filter((it) => it >= (FIRST_HARMED[name]?.[format] ?? 0))) {
      const { failure } = await simulate(seed, sabotage);
      if (!harm.test(failure?.message)) continue;
      expect((await simulate(seed, { plan: sabotage.plan })).failure).toBeUndefined();
      return;
    }
    expect.unreachable("No schedule was harmed.");
  });

  test("a seed gives the same schedule every time", async () => {
    for (const seed of seeds.slice(0, 5)) expect((await simulate(seed)).trace).toEqual((await simulate(seed)).trace);
    const [first, second] = [
      await simulate(seeds[0], { plan: WITH_UPKEEP }),
      await simulate(seeds[0], { plan: WITH_UPKEEP }),
    ];
    expect(first.trace).toEqual(second.trace);
  });
});
