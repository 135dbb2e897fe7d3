import type { NewFile } from "../../model/table/data-file.js";
import { InputError } from "../../util/errors.js";
import type { Session } from "../../engine/duckdb/engine.js";
import type { BadRows } from "../../engine/sources/rejects/bad-rows.js";
import { numberOf } from "../../engine/sources/rejects/fault-log.js";
import { digestOf, HandedOver } from "../../engine/sources/rejects/handed-over.js";
import type { RowSource } from "../../engine/sources/source.js";
import { unionAll } from "../../engine/read/file-rows.js";
import { HIDDEN } from "../../engine/sql/sql-text.js";
import type { ScratchRows } from "../../engine/write/scratch-rows.js";
import type { StatementRun } from "../run/statement-run.js";
import type { BadRowOptions, StatementResult } from "../shared/options.js";

const [PART, NUMBER] = [`${HIDDEN}part`, `${HIDDEN}number`];

/**
 * The SELECT items that locate a row in the source's relation with this index. Each query for `screenRows` must end
 * with them.
 */
export function locatorItems(locator: string, part: number): string[] {
  return [`${part} AS ${PART}`, `${locator} AS ${NUMBER}`];
}

/**
 * Runs the queries that convert a source's parts, and sets aside the rows that they would fail on. `aliases` are new names
 * for their columns, apart from the `locatorItems`. The result makes a query for the rows that are good so far.
 */
export async function screenRows(
  run: StatementRun,
  session: Session,
  badRows: BadRows,
  queries: readonly string[],
  aliases: readonly string[],
  schema = run.schema,
): Promise<() => Promise<string>> {
  const keep = (): Promise<ScratchRows> =>
    run.keep(session, `SELECT * FROM (${unionAll(queries)}) t(${aliases.join(", ")})`, schema);
  const { from } = await badRows.collect(session, keep);
  await run.options.handedOver?.setAsideIn(badRows, queries.length);
  return async () => `SELECT ${aliases.join(", ")} FROM ${from} WHERE ${await badRows.isGood(session, PART, NUMBER)}`;
}

/** Call this before the statement finishes, so that a callback that throws leaves the transaction as it was. */
export async function reportBadRows(run: StatementRun, { badRows }: RowSource): Promise<void> {
  const { onBadRow, handedOver, signal } = run.options;
  const { root } = run.context.format;
  await badRows?.report(async (row, error, part) => {
    // This comes first, because the callback may change the row.
    const remember = handedOver?.prepare(part, numberOf(error), row);
    // `nameTable` would format each error's stack, which is slow for a million rows.
    await onBadRow!(row, Object.assign(error, { table: root }));
    remember?.();
  }, signal);
}

/** Adds what the source left out to the result of a write: `rowsRejected`, and the files of `onlyNew`. */
export function withRejected<Result>(result: Result, { badRows, outcome }: RowSource): Result {
  return { ...result, ...outcome, ...(badRows && { rowsRejected: badRows.count }) };
}

type OnBadRow = NonNullable<BadRowOptions["onBadRow"]>;

/**
 * The bad rows that a transaction has already passed to `onBadRow`. Its function makes new sources each time that it
 * runs, so a row is recognised by its place and its content.
 */
export class ReportedRows {
  /** Undefined if no statement of this run has set rows aside. */
  rowsRejected: number | undefined;
  /** How often each row has been handed over. Two statements of one run can have the same row in the same place. */
  readonly #reported = new Map<string, number>();
  #seen = new Map<string, number>();
  /** For each statement that sets rows aside, in the order of the calls. */
  readonly #statements: HandedOver[] = [];
  #nextStatement = 0;

  startRun(): void {
    this.#nextStatement = 0;
    this.#seen = new Map();
    this.rowsRejected = undefined;
  }

  /** Adds a statement's bad rows to those of this run. */
  count(result: StatementResult): StatementResult {
    if (result.rowsRejected !== undefined) this.rowsRejected = (this.rowsRejected ?? 0) + result.rowsRejected;
    return result;
  }

  /** The options for this run's next statement. */
  optionsFor({ onBadRow }: BadRowOptions): BadRowOptions {
    // Anything else is left, to be refused with the statement's other options.
    if (typeof onBadRow !== "function") return {};
    return {
      onBadRow: this.#once(onBadRow),
      handedOver: (this.#statements[this.#nextStatement++] ??= new HandedOver()),
    };
  }

  /** Wraps the callback, to skip the rows that an earlier run has already reported. */
  #once(onBadRow: OnBadRow): OnBadRow {
    return async (row, error) => {
      const key = digestOf([error.file, error.line, error.row, row]);
      const seen = (this.#seen.get(key) ?? 0) + 1;
      if (seen > (this.#reported.get(key) ?? 0)) {
        await onBadRow(row, error);
        this.#reported.set(key, seen);
      }
      this.#seen.set(key, seen);
    };
  }
}

/**
 * Refuses an overwrite whose source had only bad rows, because it would only delete. `files` are those that it wrote.
 */
export function requireGoodRows({ badRows }: RowSource, files: readonly NewFile[]): void {
  const fault = badRows?.first;
  if (!fault || files.some(({ rows }) => rows > 0)) return;
  const message = "Every row of the source is bad, so the overwrite would only delete rows. Nothing was committed.";
  throw new InputError(`${message} ${fault.message}`, fault);
}
