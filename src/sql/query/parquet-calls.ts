// A query that names a file reads it through Varve. One that calls `read_parquet` gets DuckDB's own reading, with its
// patterns and options, so Varve only looks at the files first, and refuses a column whose values would change.
import type { Session } from "../../engine/duckdb/engine.js";
import { openFile } from "../../engine/parquet/local-files.js";
import { misreadColumn } from "../../engine/parquet/misread-columns.js";
import type { SyntaxNode } from "../../engine/syntax/syntax-node.js";
import type { SyntaxTree } from "../../engine/syntax/syntax-tree.js";
import { InputError, quoted } from "../../util/errors.js";
import { newField } from "../../model/schema/schema-spec.js";
import type { Scope } from "../session/scope.js";
import { partsOf } from "./query-tree.js";
import { columnFinder } from "./used-columns.js";

const READS_PARQUET = /^(?:read_parquet|parquet_scan)$/i;

export async function checkParquetCalls(tree: SyntaxTree, scope: Scope): Promise<void> {
  for (const { function: call, alias = "" } of partsOf(tree.root)) {
    if (!call || !READS_PARQUET.test(call.function_name ?? "")) continue;
    const usedColumns = columnFinder(tree.root);
    await scope.withSession(async (session) => {
      for (const path of await filesOf(session, tree, call)) {
        const damaged = (reason: string) => new InputError(`Cannot read ${path}: ${reason}.`);
        const file = await openFile({ location: path, path }, session, damaged);
        const fields = file.columns.map(({ name }) => newField(name, { kind: "void" }));
        const used = usedColumns(alias, fields).map((field) => fields.indexOf(field));
        const column = await misreadColumn(session, file, used);
        if (column === undefined) continue;
        throw new InputError(
          `${call.function_name} would change column ${quoted(column)} of ${path}. Name the file as a table, as in ` +
            "FROM 'orders.parquet', so that Varve reads it.",
          { column },
        );
      }
    });
  }
}

/** None if the first argument is no list of paths or patterns, which DuckDB then reports. */
async function filesOf(session: Session, tree: SyntaxTree, call: SyntaxNode): Promise<string[]> {
  const first = call.arguments?.[0]?.expression;
  const query = first && `SELECT file FROM glob(${tree.textOf(first)})`;
  if (!query || !(await session.isValid(query))) return [];
  return (await session.json(query)).map(({ file }) => file as string);
}
