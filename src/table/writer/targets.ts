import { BatchSource } from "../../engine/sources/batch-source.js";
import type { Operation } from "../../model/table/change.js";
import type { Isolation } from "../../model/table/configuration.js";
import { formatType, type Schema } from "../../model/types/types.js";
import type { Datum } from "../../model/types/values.js";
import { batchOfRows } from "../../model/values/batches.js";
import { pushAll } from "../../util/collections.js";
import type { KeyFinder } from "../keys/key-finder.js";
import type { StatementRun } from "../run/statement-run.js";
import type { TableContext } from "../shared/context.js";
import { append, writeSource } from "../statements/append.js";
import { checkIdentifierKey } from "../statements/identifier-key.js";
import type { KeyNames, RowChange } from "../statements/keyed/keying.js";

/** What a writer's commits do to the table. This is all that differs between a writer with a key and one without. */
export interface Target {
  readonly operation: Operation;
  /** Overrides the table's own isolation level. */
  readonly isolation?: Isolation;
  /** The schema in which `draft` is to get the changes of these calls: `newest`, or one that they all share. */
  schemaFor(calls: readonly { readonly schema: Schema; readonly unread: unknown }[], newest: Schema): Schema;
  draft(run: StatementRun, schema: Schema, batches: readonly (readonly RowChange[])[]): Promise<Draft>;
  close(): void;
}

/** A statement that is put together from some of the batches. `KeyedChanges` describes the members. */
export interface Draft {
  readonly size: number;
  add(batch: number): void;
  truncate(size: number): void;
  tryWriting(trial: StatementRun, since: number): Promise<unknown>;
  write(run: StatementRun): Promise<unknown>;
}

export const APPENDING: Target = {
  operation: "append",
  // An append converts rows from an older schema by itself.
  schemaFor: (calls, newest) => (calls.some(({ unread }) => unread) ? newest : calls[0]!.schema),
  async draft(run, schema, batches) {
    const { inputSchema } = await run.rules();
    const rows: RowChange[] = [];
    const sourceOf = (some: readonly RowChange[]): BatchSource =>
      new BatchSource(schema, batchOfRows(withDefaults(some, schema, inputSchema), schema.length));
    return {
      get size() {
        return rows.length;
      },
      add: (batch) => pushAll(rows, batches[batch]!),
      truncate: (size) => void (rows.length = size),
      tryWriting: (trial, since) => writeSource(trial, sourceOf(rows.slice(since))),
      write: (run) => append(run, sourceOf(rows)),
    };
  },
  close: () => undefined,
};

export function keyedTarget(context: TableContext, names: KeyNames, isIdentifierKey: boolean): Target {
  let finder: KeyFinder | undefined;
  let hasWarned = false;
  return {
    operation: "merge",
    isolation: "serializable",
    schemaFor: (_, newest) => newest,
    async draft(run, _, batches) {
      if (isIdentifierKey) checkIdentifierKey(run.state.configuration, names.key);
      if (!run.settings.mergeOnRead && !hasWarned) {
        hasWarned = true;
        context.runtime.emit({ type: "warning", code: "COPY_ON_WRITE", table: context.format.root, message: SLOW });
      }
      const { KeyedChanges } = await import("../statements/keyed/keyed-changes.js");
      finder ??= new (await import("../keys/key-finder.js")).KeyFinder(context);
      return KeyedChanges.prepare(run, finder, names, batches);
    },
    close: () => finder?.close(),
  };
}

const SLOW =
  "The table is copy-on-write, so each commit of a keyed writer rewrites every file in which it changes a row. " +
  "Turn on merge-on-read to make it quick.";

/**
 * Fills in defaults for missing columns. A default that is an expression has a value only when the rows are committed.
 */
function withDefaults(rows: readonly RowChange[], schema: Schema, target: Schema): (readonly Datum[])[] {
  const defaults = schema.map(({ name, type }) => {
    const field = target.find((other) => other.name === name);
    return field?.writeDefault !== undefined && formatType(field.type) === formatType(type) ? field.writeDefault : null;
  });
  return rows.map(({ values, missing }) =>
    missing.some((index) => defaults[index] !== null)
      ? values.map((value, index) => (missing.includes(index) ? defaults[index]! : value))
      : values,
  );
}
