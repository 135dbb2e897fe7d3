import { assignedColumns, bindAssignments, checkUpdatable } from "../../engine/expression/assignments.js";
import { describeRow } from "../../engine/sql/describe-row.js";
import { bindFilter } from "../../engine/expression/filter.js";
import { ROW } from "../../engine/expression/subqueries.js";
import { sqlNames } from "../../engine/sql/sql-text.js";
import { readsAny } from "../../model/types/schema.js";
import type { Sql } from "../../util/sql-fragment.js";
import { feedRows } from "../run/change-feed.js";
import type { StatementResult, Where } from "../shared/options.js";
import { readFiles } from "../run/read-rows.js";
import { changeMatches } from "./change-matches.js";
import { lineageColumns, matchedRows, replaceRows, rowIdColumn } from "./replace-rows.js";
import { updateInPlace } from "../run/splices.js";
import type { StatementRun } from "../run/statement-run.js";

/** New values by column, or by dotted path into a struct. A string is a value; an expression is made with `sql`. */
export type Assignments<Input> = { readonly [Column in keyof Input]?: Input[Column] | Sql } & {
  readonly [path: `${string}.${string}`]: unknown;
};

export function update(run: StatementRun, set: object, where: Where | undefined): Promise<StatementResult> {
  return run.withSession(async (session) => {
    const { schema } = run;
    const rules = await run.rules();
    const filter = await bindFilter(session, where, schema);
    const assignments = await bindAssignments(session, set, schema);
    checkUpdatable(assignments);
    const names = sqlNames(schema);
    const place = `concat('The new value for the row with ', ${describeRow(schema)})`;
    const columns = assignedColumns(assignments, schema, place, (field, index) =>
      rules.generated.includes(field) ? "NULL" : names[index]!,
    );
    const select = [
      ...columns.map((column, index) => `${column} AS ${names[index]}`),
      ...lineageColumns(run, rowIdColumn(run)),
    ];
    const values = assignments.map(({ sql, alias }) => `${sql} AS ${alias}`);
    const updatedRows = (before: string, carried: readonly string[] = []): string =>
      rules.enforce(
        `SELECT ${[...select, ...carried].join(", ")} FROM (SELECT *, ${values.join(", ")} FROM (${before}) ${ROW})`,
      );

    const { files } = await readFiles(run.context, run.transaction, filter);
    // A generated column follows the columns that it is computed from, so any assignment may change it.
    const written = [...assignments.map(({ path }) => path[0]!), ...rules.generated];
    const { configuration } = run.state;
    const keepsPartitions = !readsAny(configuration.schema, configuration.spec.fields, written);
    const updated = await changeMatches(run, session, files, {
      counted: "updated",
      filter,
      expressions: [...assignments.map(({ path, sql }) => `${path.at(-1)!.id} = ${sql}`), rules.enforce("")],
      keepsPartitions,
      async apply(all, targetFileSize) {
        const matches = keepsPartitions ? await updateInPlace(run, session, all, written, updatedRows) : all;
        if (matches.length === 0) return;
        const before = await matchedRows(run, session, matches);
        let after = updatedRows(before);
        // Store the new rows once: the change feed must match the table, and an expression such as random() would
        // differ if evaluated twice.
        if (run.settings.changeFeed) after = `FROM ${(await run.keep(session, after)).from}`;
        await replaceRows(run, session, matches, [after], targetFileSize);
        await feedRows(run, session, () => Promise.resolve({ update_preimage: before, update_postimage: after }));
      },
    });
    return run.finish({ updated }, where === undefined ? undefined : filter.text);
  });
}
