import { batchRelation } from "../../engine/sources/staging.js";
import { batchOfRows } from "../../model/values/batches.js";
import { rowReader } from "../../model/values/from-javascript.js";
import { parseSchema } from "../../model/schema/schema-spec.js";
import type { Schema } from "../../model/types/types.js";
import type { Batch } from "../../model/types/values.js";
import type { ScanTasks } from "../../table/run/row-stream.js";
import type { WorkOptions, WriteResult } from "../../table/shared/options.js";

/** What a statement gives. */
export interface StatementOutcome extends ScanTasks {
  /** What the statement did, unless it only asked a question. Its one row says the same. */
  readonly report?: Report;
  /** Whether the rows tell of a change that has been made, such as the versions that were expired. */
  readonly followsChange?: boolean;
}

/**
 * The options for reading an outcome's rows. If the statement changed something, the signal is left out, because an
 * abort error would suggest that the change did not happen.
 */
export function readingOptions({ report, followsChange }: StatementOutcome, work: WorkOptions): WorkOptions {
  return report || followsChange ? { ...work, signal: undefined } : work;
}

export type Report = Partial<WriteResult> & { readonly message?: string };

/** Objects as rows. Keys that the columns do not name are left out. */
export function rowsOf(columns: string, objects: readonly object[]): ScanTasks {
  const schema = parseSchema(columns);
  return batchRows(schema, batchOf(schema, objects));
}

export function batchOf(schema: Schema, objects: readonly object[]): Batch {
  const read = rowReader(schema);
  const rows = objects.map((object, index) =>
    read(Object.fromEntries(schema.map(({ name }) => [name, (object as Record<string, unknown>)[name]])), index + 1),
  );
  return batchOfRows(rows, schema.length);
}

export function batchRows(schema: Schema, batch: Batch): ScanTasks {
  return {
    columns: schema,
    parts: () => [async (session) => (await batchRelation(session, schema, batch, "The result")).sql],
  };
}

const REPORTED = {
  version: "int",
  snapshotId: "string",
  committed: "boolean",
  rowsInserted: "long",
  rowsUpdated: "long",
  rowsDeleted: "long",
  filesAdded: "int",
  filesRemoved: "int",
  filesMasked: "int",
  restoredVersion: "int",
  message: "string",
};

/** An outcome of one row, with a column for each field that the result has, followed by the columns of `more`. */
export function report(result: Report, more?: { readonly columns: string; readonly row: object }): StatementOutcome {
  const { snapshotId } = result;
  const row: Record<string, unknown> = { ...result, snapshotId: snapshotId?.toString() };
  const columns = Object.entries(REPORTED).filter(([name]) => row[name] !== undefined);
  const spelled = columns.map((column) => column.join(" ")).concat(more?.columns ?? []);
  return { ...rowsOf(spelled.join(", "), [{ ...row, ...more?.row }]), report: result };
}

export const done = (message: string): StatementOutcome => report({ message });
