import type { FormatName } from "../../formats/format.js";
import { InputError } from "../../util/errors.js";
import { parseSchema } from "../../model/schema/schema-spec.js";
import { formatName, formatType } from "../../model/types/types.js";
import { createTable } from "../../table/create.js";
import { warnOfSchema } from "../../table/expected-schema.js";
import { dropTable } from "../../table/maintenance/drop.js";
import { isExistingTable, type TableDefinition } from "../../table/locate/new-table.js";
import { openTable } from "../../table/open.js";
import { writeNewTable } from "../../table/write-table.js";
import { dropFromCatalog } from "./catalog-statements.js";
import type { Cursor } from "../parser/cursor.js";
import { parsePartitionTerm, parseProperties, parseType } from "../parser/definitions.js";
import { historyOf } from "../query/metadata-tables.js";
import { withPosition } from "../parser/error-positions.js";
import { planQuery } from "../query/query.js";
import { done, report, rowsOf, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { sourceOf } from "./query-source.js";

export async function create(cursor: Cursor, scope: Scope): Promise<StatementOutcome> {
  cursor.refuse("Use DROP TABLE, or INSERT OVERWRITE.", "OR REPLACE");
  cursor.expect("TABLE");
  const ifNotExists = cursor.accept("IF NOT EXISTS");
  const name = cursor.tableName();
  const column = (): string => `${formatName(cursor.identifier())} ${parseType(cursor)}`;
  const schema = cursor.sees("(") ? cursor.parenthesized(() => cursor.list(column)).join(", ") : undefined;
  const definition: { -readonly [Key in keyof TableDefinition]: TableDefinition[Key] } = {};
  for (;;) {
    cursor.refuse("Name the table by its path instead.", "LOCATION");
    cursor.refuse("", "COMMENT", "CLUSTER BY", "CLUSTERED BY", "OPTIONS");
    if (cursor.accept("USING")) definition.format = cursor.identifier().toLowerCase() as FormatName;
    else if (cursor.accept("PARTITIONED BY"))
      definition.partitionBy = cursor.parenthesized(() => cursor.list(() => parsePartitionTerm(cursor)));
    else if (cursor.accept("TBLPROPERTIES")) definition.properties = parseProperties(cursor);
    else break;
  }
  const tokens = cursor.accept("AS") ? cursor.until() : undefined;
  cursor.end();
  if (!schema === !tokens)
    throw withPosition(new InputError("Give a new table either its columns or a query."), name.start);

  const [location, connection] = await scope.warehouse.locate(name);
  const options = { ...connection, ...definition };
  try {
    if (tokens) {
      const rows = sourceOf(await planQuery(scope, tokens));
      const { result, choices } = await writeNewTable(location, rows, { ...options, ...scope.work });
      return report({ ...result, ...(choices?.notes.length && { message: choices.notes.join(" ") }) });
    }
    await createTable(location, { ...options, schema: schema as never, signal: scope.work.signal });
    return done(`Created ${location}.`);
  } catch (error) {
    if (!ifNotExists || !isExistingTable(error)) throw error;
  }
  // The statement has succeeded, even if the table that is there cannot be opened for comparing.
  const existing = schema && (await openTable(location, connection).catch(() => undefined));
  if (existing) warnOfSchema(existing, parseSchema(schema));
  return done("The table exists already.");
}

export async function drop(cursor: Cursor, scope: Scope): Promise<StatementOutcome> {
  const ifExists = cursor.accept("IF EXISTS");
  const name = cursor.tableName();
  const purges = cursor.accept("PURGE");
  cursor.end();
  if (!name.isPath && scope.warehouse.options.catalog) return dropFromCatalog(name, { ifExists, purges }, scope);
  // In Spark, dropping a table that is known by its path leaves its files.
  if (name.isPath && !purges)
    throw withPosition(
      new InputError("Dropping a table deletes its folder. To do that by path, add PURGE."),
      name.start,
    );
  if (ifExists && !(await scope.warehouse.find(name))) return done("There is no such table.");
  const { context, location } = await scope.warehouse.open(name);
  await dropTable(context);
  return done(`Deleted ${location}.`);
}

export async function show(cursor: Cursor, scope: Scope): Promise<StatementOutcome> {
  if (cursor.accept("TBLPROPERTIES")) {
    const name = cursor.tableName();
    cursor.end();
    const { properties } = (await scope.view(await scope.warehouse.open(name))).configuration;
    return rowsOf(
      "key string, value string",
      Object.entries(properties).map(([key, value]) => ({ key, value })),
    );
  }
  cursor.expect("TABLES");
  const namespace = cursor.accept("IN|FROM") ? cursor.path() : [];
  cursor.end();
  return rowsOf("name string, format string, location string", await scope.warehouse.list(namespace));
}

const DETAIL = `format string, location string, version long, snapshotId long, timestamp timestamptz, protocol string,
  features list<string>, partitionBy list<string>, properties map<string, string>, files long, bytes long, rows long,
  metadataFiles long, metadataBytes long, due list<struct<task string, reason string>>`;

export async function describe(cursor: Cursor, scope: Scope): Promise<StatementOutcome> {
  // A table may itself be called history.
  const isKeyword = cursor.peek(1) !== undefined && cursor.peek(1)!.sql !== ".";
  const [history, detail] = ["HISTORY", "DETAIL", "TABLE"].map(
    (word) => isKeyword && cursor.consumed === 1 && cursor.accept(word),
  );
  const name = cursor.tableName();
  const limit = history && cursor.accept("LIMIT") ? Number(cursor.constant()) : undefined;
  cursor.end();

  const table = await scope.warehouse.open(name);
  if (history) return historyOf(table, limit);
  if (detail) return rowsOf(DETAIL, [await table.describe({ signal: scope.work.signal })]);
  const { schema } = (await scope.view(table)).configuration;
  const rows = schema.map((field) => ({ name: field.name, type: formatType(field.type), nullable: !field.required }));
  return rowsOf("name string, type string, nullable boolean", rows);
}
