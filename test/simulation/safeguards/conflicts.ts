import { CONFLICT_RULES } from "../../../src/transaction/conflicts.js";
import { MIXES } from "../plans/plan.js";
import { aimedAt, among } from "../plans/aimed.js";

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

export const CONFLICTS = [
  ["the definition rule", without("definition", among("append", "alter")), /older definition/],
  [
    "the isolation of a replacement",
    {
      plan: { ...among("append", "replaceTable"), levels: ["snapshot"] },
      weakenRun(transaction) {
        const toChange = transaction.toChange.bind(transaction);
        transaction.toChange = (id, isolation) => ({ ...toChange(id, isolation), isolation });
      },
    },
    /not serializable/,
  ],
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
];
