import type { FormatName } from "../../formats/format.js";
import type { TableConfiguration } from "../../model/table/configuration.js";
import { formatOrganization } from "../../model/table/organization.js";
import { formatPartitioning, parsePartitioning } from "../../model/table/partitioning.js";
import { dottedName, requirePath, walkFields } from "../../model/types/schema.js";
import type { Field } from "../../model/types/types.js";
import type { AlterChanges } from "../../table/statements/alter/alter-changes.js";
import { InputError, quoted, UnsupportedError } from "../../util/errors.js";
import type { Alteration, AlterTable } from "../parser/alter-table.js";
import { resolveTravel } from "../query/time-travel.js";
import { done, report, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { declarationFor } from "./columns.js";

type Of<Kind> = Extract<AlterTable, { kind: Kind }>;

export async function alterTable(statement: Of<"alter table">, scope: Scope): Promise<StatementOutcome> {
  const table = await scope.warehouse.openWhole(statement.name);
  const result = await scope.write(table, async (tx, inside) =>
    tx.alter(changesOf(statement, table.format, (await inside.view(table)).configuration)),
  );
  return report(result);
}

function changesOf(alteration: Alteration, format: FormatName, configuration: TableConfiguration): AlterChanges {
  const { changes = {}, added, retyped, required = [], ifExists, partitionField, droppedIdentifiers } = alteration;
  const declared = (columns: ReadonlyMap<string, Field>): Record<string, string> =>
    Object.fromEntries(Array.from(columns, ([path, field]) => [path, declarationFor(format, field)]));
  const optional = required.find((name) => !requirePath(configuration.schema, name).at(-1)!.required);
  if (optional !== undefined) {
    throw new UnsupportedError(
      `SET NOT NULL is not supported for column ${quoted(optional)}, which has allowed null. ` +
        "Use REPLACE TABLE, or on Delta a CHECK constraint.",
    );
  }
  return {
    ...changes,
    ...(ifExists && existingOf(changes, configuration)),
    ...(added && { addColumns: declared(added) }),
    ...(retyped && { widenColumns: declared(retyped) }),
    ...(partitionField && { partitionBy: repartition(partitionField, configuration) }),
    ...(droppedIdentifiers && { identifierFields: identifiersWithout(droppedIdentifiers, configuration) }),
  };
}

function existingOf(
  { dropColumns, dropConstraints }: AlterChanges,
  { schema, properties }: TableConfiguration,
): AlterChanges {
  const columns = new Set(Array.from(walkFields(schema), ({ path }) => dottedName(path).toLowerCase()));
  const keys = new Set(Object.keys(properties).map((key) => key.toLowerCase()));
  return {
    dropColumns: dropColumns?.filter((name) => columns.has(name.toLowerCase())),
    dropConstraints: dropConstraints?.filter((name) => keys.has(`delta.constraints.${name.toLowerCase()}`)),
  };
}

function repartition(
  { dropped, added }: NonNullable<Alteration["partitionField"]>,
  { spec, schema }: TableConfiguration,
): string[] {
  const partitionBy = formatPartitioning(spec.fields, schema);
  let index = dropped === undefined ? partitionBy.length : spec.fields.findIndex(({ name }) => name === dropped);
  if (index < 0) index = partitionBy.indexOf(formatPartitioning(parsePartitioning([dropped!], schema), schema)[0]!);
  if (index < 0) throw new InputError(`The table is not partitioned by ${quoted(dropped!)}.`);
  return partitionBy.toSpliced(index, 1, ...(added === undefined ? [] : [added]));
}

function identifiersWithout(
  names: readonly string[],
  { schema, identifierFields }: TableConfiguration,
): readonly string[] {
  const left = new Set(identifierFields);
  const other = names.find((name) => !left.delete(requirePath(schema, name).at(-1)!.id));
  if (other !== undefined) throw new InputError(`Column ${quoted(other)} is not an identifier field.`);
  return formatOrganization({ identifierFields: [...left] }, schema).identifierFields ?? [];
}

export async function dropFeature({ name, feature }: Of<"drop feature">, scope: Scope): Promise<StatementOutcome> {
  return report(await (await scope.warehouse.openWhole(name)).dropFeature(feature, scope.work));
}

export async function setRef(statement: Of<"set ref">, scope: Scope): Promise<StatementOutcome> {
  const { type, ref, mode, version, retention } = statement;
  const { signal } = scope.work;
  const table = await scope.warehouse.openWhole(statement.name);
  const exists = async (): Promise<boolean> => (await table.refs({ signal })).some((it) => it.name === ref);
  if (mode === "replace" && !(await exists())) throw new InputError(`There is no ${type} ${quoted(ref)} to replace.`);
  const at = version === undefined ? undefined : await resolveTravel(table, { number: version });
  const replace = mode === "replace" || mode === "or replace";
  try {
    await table[type === "tag" ? "createTag" : "createBranch"](ref, { at, replace, ...retention, signal });
  } catch (error) {
    if (mode === "if not exists" && error instanceof InputError && (await exists()))
      return done(`${ref} exists already.`);
    throw error;
  }
  return done(`${replace ? "Set" : "Created"} the ${type} ${ref}.`);
}

export async function dropRef({ name, type, ref, ifExists }: Of<"drop ref">, scope: Scope): Promise<StatementOutcome> {
  const { signal } = scope.work;
  const table = await scope.warehouse.openWhole(name);
  const found = (await table.refs({ signal })).find((it) => it.name === ref);
  if (found && found.type !== type) throw new InputError(`${quoted(ref)} is a ${found.type}, not a ${type}.`);
  if (!found && ifExists) return done(`There is no such ${type}.`);
  await table.dropRef(ref, { signal });
  return done(`Dropped the ${type} ${ref}.`);
}
