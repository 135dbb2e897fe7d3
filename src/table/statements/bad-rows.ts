import { createHash } from "node:crypto";
import { inspect } from "node:util";
import type { Session } from "../../engine/duckdb/engine.js";
import type { BadRows } from "../../engine/sources/rejects/bad-rows.js";
import type { RowSource } from "../../engine/sources/source.js";
import { HIDDEN } from "../../engine/sql/sql-text.js";
import type { ScratchRows } from "../../engine/write/scratch-rows.js";
import type { StatementRun } from "../run/statement-run.js";
import type { BadRowOptions, StatementResult } from "../shared/options.js";

const [PART, NUMBER] = [`${HIDDEN}part`, `${HIDDEN}number`];

/** The items that identify a row of the source's relation at this index. They end each query for `screenRows`. */
export function identityItems(locator: string, part: number): string[] {
  return [`${part} AS ${PART}`, `${locator} AS ${NUMBER}`];
}

/**
 * Runs a query that converts a source's rows, and sets aside the rows that it would fail on. `aliases` are new names
 * for its columns, apart from the `identityItems`. The result makes a query for the rows that are good so far.
 */
export async function screenRows(
  run: StatementRun,
  session: Session,
  badRows: BadRows,
  query: string,
  aliases: readonly string[],
): Promise<() => Promise<string>> {
  const keep = (): Promise<ScratchRows> => run.keep(session, `SELECT * FROM (${query}) t(${aliases.join(", ")})`);
  const { from } = await badRows.collect(session, keep);
  return async () => `SELECT ${aliases.join(", ")} FROM ${from} WHERE ${await badRows.isGood(session, PART, NUMBER)}`;
}

/** Call this before the statement finishes, so that a callback that throws leaves the transaction as it was. */
export async function reportBadRows(run: StatementRun, { badRows }: RowSource): Promise<void> {
  const { onBadRow, signal } = run.options;
  const { root } = run.context.format;
  // `nameTable` would format each error's stack, which is slow for a million rows.
  await badRows?.report((row, error) => onBadRow!(row, Object.assign(error, { table: root })), signal);
}

/** Adds `rowsRejected` to the result of a write that sets rows aside. */
export function withRejected<Result>(result: Result, { badRows }: RowSource): Result {
  return badRows ? { ...result, rowsRejected: badRows.count } : result;
}

type OnBadRow = BadRowOptions["onBadRow"];

/**
 * The bad rows that a transaction has handed over. Its function makes its sources anew each time that it runs, so a row
 * is recognised by its place and its content.
 */
export class ReportedRows {
  /** Undefined if no statement of this run has set rows aside. */
  rowsRejected: number | undefined;
  /** How often each row has been handed over. Two statements of one run can have the same row in the same place. */
  readonly #reported = new Map<string, number>();
  #seen = new Map<string, number>();

  startRun(): void {
    this.#seen = new Map();
    this.rowsRejected = undefined;
  }

  /** Adds a statement's bad rows to those of this run. */
  count(result: StatementResult): StatementResult {
    if (result.rowsRejected !== undefined) this.rowsRejected = (this.rowsRejected ?? 0) + result.rowsRejected;
    return result;
  }

  /** The callback, without the calls that an earlier run has made. */
  once(onBadRow: OnBadRow): OnBadRow {
    // Anything else is passed on, to be refused with the statement's other options.
    if (typeof onBadRow !== "function") return onBadRow;
    return async (row, error) => {
      const whole = { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Infinity };
      const text = inspect([error.file, error.line, error.row, row], whole);
      const key = createHash("sha256").update(text).digest("base64");
      const seen = (this.#seen.get(key) ?? 0) + 1;
      if (seen > (this.#reported.get(key) ?? 0)) {
        await onBadRow(row, error);
        this.#reported.set(key, seen);
      }
      this.#seen.set(key, seen);
    };
  }
}
