import { bindAssignments } from "../engine/assignments.js";
import { withSession } from "../engine/engine.js";
import { bindFilter } from "../engine/filter.js";
import type { DataFile, NewFile } from "../model/data-file.js";
import type { Sql } from "../model/sql-fragment.js";
import { matchedRows } from "./delete.js";
import type { RowChanges, Where } from "./options.js";
import type { StatementRun } from "./statement.js";

/** New values by column, or by dotted path into a struct. A string is a value; an expression is made with `sql`. */
export type Assignments<Input> = { readonly [Column in keyof Input]?: Input[Column] | Sql } & {
  readonly [path: `${string}.${string}`]: unknown;
};

export function update(run: StatementRun, set: object, where: Where | undefined): Promise<RowChanges> {
  return withSession(run.options.signal, async (session) => {
    const filter = await bindFilter(session, where, run.schema);
    const assign = await bindAssignments(session, set, run.schema);
    const { files } = await run.transaction.files(filter.predicate);
    const added: NewFile[][] = [];
    const removed: DataFile[] = [];
    let updated = 0;
    for await (const matches of run.matches(session, files, filter)) {
      const { rows, isMatch } = await matchedRows(run, session, matches);
      added.push(await run.write(session, assign(rows, isMatch)));
      for (const { file, matched } of matches) {
        removed.push(file);
        updated += matched.count;
      }
    }
    return run.finish({
      filter: where === undefined ? undefined : filter.text,
      added: added.flat(),
      removed,
      rows: { updated },
    });
  });
}
