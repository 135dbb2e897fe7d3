import { layoutOf } from "../../table/maintenance/compaction-plan.js";
import type { OptimizeOptions, OptimizeResult } from "../../table/maintenance/optimize.js";
import type { Where, WriteResult } from "../../table/shared/options.js";
import { sizeOf } from "../../model/table/data-file.js";
import type { SparkWrite } from "./commit.js";
import { rowOf, translateAssignments, translateFilter } from "./expressions.js";
import { refuse, sparkPath } from "../translate/text.js";

/** Changes the matching rows. */
export async function update(write: SparkWrite, set: object, where: Where | undefined): Promise<WriteResult> {
  const { schema } = write.base.configuration;
  const values = await translateAssignments(write.terms, set, schema, rowOf(schema));
  const list = values.map(([path, value]) => `${sparkPath(path)} = ${value}`);
  return change(write, `UPDATE ${write.name} varve_target SET ${list.join(", ")}`, where, "updated");
}

/** Deletes the matching rows. */
export function deleteRows(write: SparkWrite, where: Where): Promise<WriteResult> {
  return change(write, `DELETE FROM ${write.name} varve_target`, where, "deleted");
}

async function change(
  write: SparkWrite,
  start: string,
  where: Where | undefined,
  kind: "updated" | "deleted",
): Promise<WriteResult> {
  const { condition, predicate } = await translateFilter(write.terms, where, rowOf(write.base.configuration.schema));
  const count = write.dialect.countsRows ? undefined : await write.count(`${write.name} varve_target`, condition);
  if (count === 0) return write.unchanged();
  return write.commit({ sql: `${start} WHERE ${condition}`, expected: { [kind]: count }, predicate });
}

/** Compacts files, in one commit. */
export async function optimize(write: SparkWrite, options: OptimizeOptions): Promise<OptimizeResult> {
  const { job, name, base, dialect } = write;
  if (write.place.branch !== undefined) refuse("optimize on a branch");
  if (options.full) refuse("optimize with full");
  const layout = layoutOf(options, base.configuration, write.settings);
  const { condition, predicate } = await translateFilter(write.terms, options.where, rowOf(base.configuration.schema));
  const result = await write.commit(dialect.compaction(job, name, layout, base, options.where && condition));
  const { version, snapshotId, committed, filesAdded, filesRemoved, attempts } = result;
  const files = committed ? await write.filesOf(result, predicate) : { added: [], touched: [] };
  const [bytesAdded, bytesRemoved] = [sizeOf(files.added), sizeOf(files.touched)];
  const counts = { filesAdded, filesRemoved, bytesAdded, bytesRemoved, attempts };
  return { version, ...(snapshotId !== undefined && { snapshotId }), committed, ...counts };
}
