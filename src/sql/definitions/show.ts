// SHOW, DESCRIBE and SET. Where Spark's columns differ from Varve's own, Spark's dialect gets Spark's.
import { formatTableName } from "../../formats/catalog.js";
import { NO_FILTER } from "../../engine/expression/filter.js";
import { partitionText } from "../../model/table/partitioning.js";
import { formatType, type Schema } from "../../model/types/types.js";
import { InputError } from "../../util/errors.js";
import { sparkTypeName } from "../../model/types/spark-names.js";
import type { SetStatement, ShowList } from "../parser/inspection.js";
import { openInput } from "../query/inputs.js";
import { rowsOf, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import type { TableName } from "../tokens/token.js";
import { createStatement } from "./show-create.js";
import { definitionOf } from "./table-definition.js";

type Outcome = Promise<StatementOutcome>;
type Named = { readonly name: TableName };

/** Spark's patterns: `*` is any text, `|` separates choices, and case is ignored. */
function matcher(pattern = "*"): (name: string) => boolean {
  const choices = pattern
    .toLowerCase()
    .split("|")
    .map((choice) => choice.trim().split("*"));
  const matches = (name: string, [first, ...rest]: readonly string[]): boolean => {
    const last = rest.pop();
    if (last === undefined) return name === first;
    let next = name.startsWith(first!) ? first!.length : Infinity;
    for (const part of rest)
      next = name.includes(part, next) ? Math.max(next, name.indexOf(part, next) + part.length) : Infinity;
    return next <= name.length - last.length && name.endsWith(last);
  };
  return (name) => choices.some((choice) => matches(name.toLowerCase(), choice));
}

function viewNames({ pattern }: ShowList, { warehouse }: Scope): string[] {
  return Array.from(warehouse.state.views.values(), ({ name }) => name)
    .filter(matcher(pattern))
    .sort();
}

export async function showTables(statement: ShowList, scope: Scope): Outcome {
  const { within = scope.warehouse.state.namespace } = statement;
  const matches = matcher(statement.pattern);
  const tables = (await scope.warehouse.list(within)).filter(({ name }) => matches(name));
  if (!scope.isSpark) return rowsOf("name string, format string, location string", tables);
  return rowsOf("namespace string, tableName string, isTemporary boolean", [
    ...tables.map(({ name }) => ({ namespace: formatTableName(within), tableName: name, isTemporary: false })),
    ...viewNames(statement, scope).map((tableName) => ({ namespace: "", tableName, isTemporary: true })),
  ]);
}

export function showViews(statement: ShowList, scope: Scope): StatementOutcome {
  const rows = viewNames(statement, scope).map((viewName) => ({ namespace: "", viewName, isTemporary: true }));
  return rowsOf("namespace string, viewName string, isTemporary boolean", rows);
}

export async function showNamespaces({ within = [], pattern }: ShowList, { warehouse }: Scope): Outcome {
  const rows = (await warehouse.namespaces(within)).filter(matcher(pattern)).map((namespace) => ({ namespace }));
  return rowsOf("namespace string", rows);
}

export async function showProperties({ name, key: wanted }: Named & { key?: string }, scope: Scope): Outcome {
  const { properties } = (await scope.view(await scope.warehouse.open(name))).configuration;
  const rows = Object.entries(properties).map(([key, value]) => ({ key, value }));
  return rowsOf(
    "key string, value string",
    rows.filter(({ key }) => (wanted ?? key) === key),
  );
}

export async function showCreate({ name }: Named, scope: Scope): Outcome {
  const { warehouse } = scope;
  const definition = await definitionOf(await warehouse.openWhole(name), scope);
  const link = await warehouse.linkOf(name);
  const text = createStatement(warehouse.qualify(name), definition, scope.isSpark, link?.location);
  return rowsOf("createtab_stmt string", [{ createtab_stmt: text }]);
}

export async function showColumns({ name }: Named, scope: Scope): Outcome {
  const rows = (await openInput(scope, name, undefined)).columns.map((field) => ({ col_name: field.name }));
  return rowsOf("col_name string", rows);
}

export async function showPartitions({ name }: Named, scope: Scope): Outcome {
  const view = await scope.view(await scope.warehouse.open(name));
  const partitions = new Set<string>();
  for (const { spec, partition } of (await view.files(NO_FILTER)).files)
    partitions.add(
      spec.fields.map((field, index) => `${field.name}=${partitionText(field, partition[index] ?? null)}`).join("/"),
    );
  partitions.delete("");
  if (partitions.size + view.configuration.spec.fields.length === 0)
    throw new InputError("The table is not partitioned.");
  return rowsOf(
    "partition string",
    [...partitions].sort().map((partition) => ({ partition })),
  );
}

const DETAIL = `format string, location string, version long, snapshotId long, timestamp timestamptz, protocol string,
  features list<string>, partitionBy list<string>, properties map<string, string>, files long, bytes long, rows long,
  metadataFiles long, metadataBytes long, due list<struct<task string, reason string>>`;

export async function describeDetail({ name }: Named, scope: Scope): Outcome {
  return rowsOf(DETAIL, [await (await scope.warehouse.open(name)).describe({ signal: scope.work.signal })]);
}

type Line = readonly [name: string, type: string, comment?: string | undefined];

export async function describe({ name, isExtended }: Named & { isExtended: boolean }, scope: Scope): Outcome {
  const { columns, stored } = await openInput(scope, name, undefined);
  if (!isExtended && !scope.isSpark) {
    const rows = columns.map((field) => ({
      name: field.name,
      type: formatType(field.type),
      nullable: !field.required,
    }));
    return rowsOf("name string, type string, nullable boolean", rows);
  }
  const lines = [...columnLines(columns), ...(stored ? await tableLines(name, isExtended, scope) : [])];
  const rows = lines.map(([col_name, data_type, comment]) => ({ col_name, data_type, comment }));
  return rowsOf("col_name string, data_type string, comment string", rows);
}

const columnLines = (columns: Schema): Line[] =>
  columns.map((field) => [field.name, sparkTypeName(field.type), field.doc]);

async function tableLines(name: TableName, isExtended: boolean, scope: Scope): Promise<Line[]> {
  const table = await scope.find(name);
  if (!table) return [];
  const { schema, partitionBy, clusterBy, properties, comment } = await definitionOf(table, scope);
  const texts = (...pairs: (readonly [string, string?])[]): Line[] =>
    pairs.map(([key, value = ""]) => [key, value, ""]);
  const lines: Line[] = [];
  const terms = (isExtended && clusterBy) || partitionBy;
  const plain = terms.flatMap((term) => schema.find((field) => field.name === term) ?? []);
  if (plain.length < terms.length) {
    const plural = (term: string): string => term.replace(/^(year|month|day|hour)\(/, "$1s(");
    lines.push(
      ...texts([""], ["# Partitioning"], ...terms.map((term, index) => [`Part ${index}`, plural(term)] as const)),
    );
  } else if (terms.length > 0) {
    const title = clusterBy ? "# Clustering Information" : "# Partition Information";
    lines.push([title, "", ""], ["# col_name", "data_type", "comment"], ...columnLines(plain));
  }
  if (!isExtended) return lines;
  const settings = Object.entries(properties).map((entry) => entry.join("="));
  return lines.concat(
    texts([""], ["# Detailed Table Information"], ["Name", scope.warehouse.qualify(name).parts.join(".")]),
    texts(["Type", name.isPath || (await scope.warehouse.linkOf(name)) ? "EXTERNAL" : "MANAGED"]),
    comment ? texts(["Comment", comment]) : [],
    texts(
      ["Location", table.location],
      ["Provider", table.format],
      ["Table Properties", `[${settings.sort().join()}]`],
    ),
  );
}

export function set({ key, value }: SetStatement, { settings }: Scope): StatementOutcome {
  if (key !== undefined && value !== undefined) settings.set(key, value);
  const keys = key === undefined ? [...settings.values.keys()].sort() : [settings.check(key)];
  return rowsOf(
    "key string, value string",
    keys.map((it) => ({ key: it, value: settings.values.get(it) })),
  );
}
