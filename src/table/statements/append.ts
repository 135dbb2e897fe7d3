import { writeBatch } from "../../engine/write/js-writer.js";
import { conformRelation, type RowCheck } from "../../engine/sql/conform.js";
import { unionAll } from "../../engine/read/file-rows.js";
import type { RowSource } from "../../engine/sources/source.js";
import { canWriteBatch } from "../../engine/write/write-files.js";
import type { NewFile } from "../../model/table/data-file.js";
import { feedFiles, feedsWholeFiles } from "../run/change-feed.js";
import { mergeSchema, type MergeSchemaOptions } from "./schema-evolution.js";
import type { StatementResult } from "../shared/options.js";
import { countRows, pushAll, type StatementRun } from "../run/statement-run.js";

export async function append(
  run: StatementRun,
  source: RowSource,
  options?: MergeSchemaOptions,
): Promise<StatementResult> {
  await mergeSchema(run, source, options);
  const files = await writeSource(run, source);
  pushAll(run.added, files);
  if (feedsWholeFiles(run)) await run.withSession((session) => feedFiles(run, session, "insert", files));
  return run.finish({ inserted: countRows(files) });
}

export async function writeSource(
  run: StatementRun,
  source: RowSource,
  checks: readonly RowCheck[] = [],
): Promise<NewFile[]> {
  const rules = await run.rules();
  const batch = await source.prepare(rules.inputSchema);
  const destination = run.destination();
  if (batch && checks.length === 0 && canWriteBatch(destination)) return writeBatch(batch, destination);
  return run.withSession(async (session) => {
    const relations = await source.relations(session, rules.inputSchema);
    if (relations.length === 0) return [];
    const queries = relations.map((relation) =>
      conformRelation(relation, rules.inputSchema, { checks, enforce: rules.enforce }),
    );
    return run.write(session, unionAll(queries), { ...destination, rowBytes: source.rowBytes });
  });
}
