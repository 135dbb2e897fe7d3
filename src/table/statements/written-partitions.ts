import type { Session } from "../../engine/duckdb/engine.js";
import type { DataFile } from "../../model/table/data-file.js";
import { anyOf, type Predicate } from "../../model/table/predicate.js";
import { fieldsById } from "../../model/types/schema.js";
import { isPrimitiveField } from "../../model/types/types.js";
import { compareValues } from "../../model/types/values.js";
import { formatValue } from "../../model/values/value-text.js";
import { pushAll } from "../../util/collections.js";
import { feedFiles } from "../run/change-feed.js";
import { countLiveRows } from "../run/read-rows.js";
import type { StatementRun } from "../run/statement-run.js";

/**
 * Removes the files of each partition that has one of the `written` files, and gives the number of their rows. As in
 * Spark, a file of an earlier partitioning is in none of those partitions.
 */
export async function removePartitions(
  run: StatementRun,
  session: Session,
  written: readonly DataFile[],
): Promise<number> {
  if (written.length === 0) return 0;
  const partitions = new Set(written.map(partitionOf));
  const isReplaced = (file: DataFile): boolean => partitions.has(partitionOf(file));
  const { files } = await run.transaction.files(predicateOf(run, written), (rows) =>
    Promise.resolve(rows.some(({ file }) => isReplaced(file))),
  );
  const removed = files.filter(isReplaced);
  pushAll(run.removed, removed);
  await feedFiles(run, session, "delete", removed);
  return countLiveRows(run, removed);
}

function partitionOf({ spec, partition }: DataFile): string {
  const values = partition.map((value, index) =>
    value === null ? null : formatValue(spec.fields[index]!.type, value),
  );
  return JSON.stringify([spec.id, values]);
}

/** A predicate that holds for every row of the files' partitions. Only identity partition fields can narrow it. */
function predicateOf({ state, schema }: StatementRun, files: readonly DataFile[]): Predicate {
  const terms = state.configuration.spec.fields.flatMap(({ sourceId, transform }, index): Predicate[] => {
    const field = fieldsById(schema).get(sourceId)?.field;
    if (transform.kind !== "identity" || !field || !isPrimitiveField(field)) return [];
    const all = [...new Set(files.map(({ partition }) => partition[index] ?? null))];
    const among: Predicate = { op: "in", field, values: all.filter((value) => value !== null).sort(compareValues) };
    return [all.includes(null) ? anyOf([among, { op: "isNull", field }]) : among];
  });
  return { op: "and", terms };
}
