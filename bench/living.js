// The workloads of a table that is written to all the time.
import { atMost, drift, progresses } from "./targets.js";

const MODES = { "varve copy-on-write": {}, "varve merge-on-read": { mergeOnRead: true } };

/** A job alone, and beside a process that updates one row after another. */
const progress =
  (work, leaves) =>
  ({ contestedRows }) => ({
    job: "progress",
    work,
    before: "load",
    rows: contestedRows,
    compression: "snappy",
    leaves,
    peerReads: true,
    sides: Object.fromEntries(
      Object.entries(MODES).flatMap(([side, mode]) => [
        [`${side} alone`, { program: "varve", ...mode }],
        [side, { program: "varve", rival: true, ...mode }],
      ]),
    ),
    targets: Object.keys(MODES).flatMap((side) => [
      progresses(side, `${side} alone`),
      atMost(side, "rivalWaitMs", 2000, "the rival may wait 2 s"),
    ]),
  });

export const LIVING_WORKLOADS = {
  "progress-update": progress("update", "SELECT id, amount + 1 AS amount FROM orders"),
  "progress-sort": progress("sort", "FROM orders"),
  "progress-transaction": progress("transaction", "SELECT id, amount + (id = 0)::INT AS amount FROM orders"),
  unattended: ({ unattendedCommits: count }) => ({
    job: "unattended",
    before: "create",
    count,
    leaves: `SELECT id, 19.90 AS amount FROM range(${count}) t(id)`,
    peerReads: true,
    sides: { varve: { program: "varve", maintain: { maxVersions: 100 } } },
    targets: [
      atMost("varve", "liveFiles", 40, "40 live files allowed"),
      atMost("varve", "storedBytes", 100 * 2 ** 20, "100 MiB stored allowed"),
      drift("varve", 1.5),
    ],
  }),
};
