import { writeBatch } from "../engine/batch-writer.js";
import { conformRelation, type RowCheck } from "../engine/conform.js";
import { withSession } from "../engine/engine.js";
import { unionAll } from "../engine/file-rows.js";
import type { RowSource } from "../engine/sources/source.js";
import { canWriteBatch } from "../engine/write-files.js";
import type { NewFile } from "../model/data-file.js";
import type { RowChanges } from "./options.js";
import { countRows, type StatementRun } from "./statement.js";

export async function append(run: StatementRun, source: RowSource): Promise<RowChanges> {
  const added = await writeSource(run, source);
  return run.finish({ added, rows: { inserted: countRows(added) } });
}

export async function writeSource(
  run: StatementRun,
  source: RowSource,
  checks: readonly RowCheck[] = [],
): Promise<NewFile[]> {
  const { schema, destination } = run;
  const batch = await source.prepare(schema);
  if (batch && checks.length === 0 && canWriteBatch(destination)) return writeBatch(batch, destination);
  return withSession(run.options.signal, async (session) => {
    session.blame = "input";
    const relations = await source.relations(session, schema);
    if (relations.length === 0) return [];
    return run.write(session, unionAll(relations.map((relation) => conformRelation(relation, schema, checks))));
  });
}
