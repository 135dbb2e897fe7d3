import { RowMask } from "../../../src/model/table/row-mask.js";
import { REPAIR_RULES } from "../../../src/transaction/repair.js";
import { MIXES } from "../plans/plan.js";
import { among } from "../plans/aimed.js";

const repairingBy = (rules, mix) => ({
  plan: { ...among(), mix: { foreign: [], ...mix } },
  repairRules: { ...REPAIR_RULES, ...rules },
});

const COMPACTING = { ...among(), mix: MIXES.find(({ compactions }) => compactions), masks: "vectors" };

const noRowsIn = async (files) => files.map(() => new RowMask());

export const REPAIR = [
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
];
