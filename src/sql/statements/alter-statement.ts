import { InputError, quoted } from "../../util/errors.js";
import { formatPartitioning, parsePartitioning } from "../../model/table/partitioning.js";
import type { AlterChanges } from "../../table/statements/alter-changes.js";
import type { TableConfiguration } from "../../model/table/configuration.js";
import { renameTable } from "./catalog-statements.js";
import type { Cursor } from "../parser/cursor.js";
import { parseKey, parsePartitionTerm, parseProperties, parseType } from "../parser/definitions.js";
import { report, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";

export async function alter(cursor: Cursor, scope: Scope): Promise<StatementOutcome> {
  const name = cursor.tableName();
  if (cursor.accept("RENAME TO")) return renameTable(name, cursor, scope);
  const changes = parseChanges(cursor, scope.text);
  cursor.end();
  const table = await scope.warehouse.open(name);
  const result = await scope.write(table, async (tx, inside) =>
    tx.alter(typeof changes === "function" ? changes((await inside.view(table)).configuration) : changes),
  );
  return report(result);
}

function parseChanges(
  cursor: Cursor,
  text: string,
): AlterChanges | ((configuration: TableConfiguration) => AlterChanges) {
  const path = (): string => cursor.path().join(".");
  const some = <T>(item: () => T): T[] =>
    cursor.sees("(") ? cursor.parenthesized(() => cursor.list(item)) : cursor.list(item);
  const position = (column: string): [string, "first" | { after: string }][] =>
    cursor.accept("FIRST")
      ? [[column, "first"]]
      : cursor.accept("AFTER")
        ? [[column, { after: cursor.identifier() }]]
        : [];

  if (cursor.accept("SET TBLPROPERTIES")) return { setProperties: parseProperties(cursor) };
  if (cursor.accept("UNSET TBLPROPERTIES"))
    return { unsetProperties: (cursor.accept("IF EXISTS"), some(() => parseKey(cursor))) };
  if (cursor.accept("ADD COLUMN|COLUMNS")) {
    const columns = some(() => {
      const column = path();
      return { column, type: parseType(cursor), moves: position(column) };
    });
    const addColumns = Object.fromEntries(columns.map(({ column, type }) => [column, type]));
    if (Object.keys(addColumns).length < columns.length) throw new InputError("A column is added twice.");
    return { addColumns, moveColumns: Object.fromEntries(columns.flatMap(({ moves }) => moves)) };
  }
  if (cursor.accept("DROP COLUMN|COLUMNS")) return { dropColumns: some(path) };
  if (cursor.accept("RENAME COLUMN"))
    return { renameColumns: { [path()]: (cursor.expect("TO"), cursor.identifier()) } };
  if (cursor.accept("ALTER|CHANGE")) {
    cursor.accept("COLUMN");
    const column = path();
    if (cursor.accept("TYPE")) return { widenColumns: { [column]: parseType(cursor) } };
    if (cursor.accept("DROP NOT NULL")) return { makeOptional: [column] };
    const moves = position(column);
    return moves.length > 0
      ? { moveColumns: Object.fromEntries(moves) }
      : cursor.fail("TYPE, DROP NOT NULL, FIRST or AFTER");
  }
  if (cursor.accept("DROP CONSTRAINT")) return { dropConstraints: [cursor.identifier()] };
  if (cursor.accept("ADD CONSTRAINT")) {
    const constraint = cursor.identifier();
    cursor.expect("CHECK");
    // The constraint is stored exactly as it was typed, because other engines read it too.
    const tokens = cursor.parenthesized(() => cursor.until());
    return { addConstraints: { [constraint]: text.slice(tokens[0]!.start, tokens.at(-1)!.end) } };
  }
  if (cursor.accept("ADD PARTITION FIELD")) return repartition(undefined, parsePartitionTerm(cursor));
  if (cursor.accept("DROP PARTITION FIELD")) return repartition(parsePartitionTerm(cursor), undefined);
  if (cursor.accept("REPLACE PARTITION FIELD"))
    return repartition(parsePartitionTerm(cursor), (cursor.expect("WITH"), parsePartitionTerm(cursor)));
  return cursor.fail("a change to columns, constraints, TBLPROPERTIES or a PARTITION FIELD");
}

function repartition(
  dropped: string | undefined,
  added: string | undefined,
): (configuration: TableConfiguration) => AlterChanges {
  return ({ spec, schema }) => {
    const partitionBy = formatPartitioning(spec.fields, schema);
    let index = dropped === undefined ? partitionBy.length : spec.fields.findIndex(({ name }) => name === dropped);
    if (index < 0) index = partitionBy.indexOf(formatPartitioning(parsePartitioning([dropped!], schema), schema)[0]!);
    if (index < 0) throw new InputError(`The table is not partitioned by ${quoted(dropped!)}.`);
    return { partitionBy: partitionBy.toSpliced(index, 1, ...(added === undefined ? [] : [added])) };
  };
}
