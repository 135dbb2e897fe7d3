// What a column declares beyond its type, as Delta stores it in the field's `metadata`.
//
// Specification: "Identity Columns", "Generated Columns" and "Default Columns". `char` and `varchar` are Spark's own.

import { formatFill } from "../../../model/schema/column-clauses.js";
import { fieldsById, walkFields } from "../../../model/types/schema.js";
import { SPARK_TYPE_NAMES } from "../../../model/types/spark-names.js";
import { formatType, mapChildren } from "../../../model/types/types.js";
import type { Field, Fill, Identity, Schema, TextLimit } from "../../../model/types/types.js";
import { quoteSparkName } from "../../../util/sql-fragment.js";
import { LENGTH_LIMIT, type ColumnMetadata } from "./schema.js";

type FieldMetadata = Readonly<Record<string, unknown>>;

export const IDENTITY = "delta.identity.";
export const HIGH_WATER_MARK = `${IDENTITY}highWaterMark`;

export const FILLS = {
  generated: { feature: "generatedColumns", key: "delta.generationExpression" },
  default: { feature: "allowColumnDefaults", key: "CURRENT_DEFAULT" },
  identity: { feature: "identityColumns", key: IDENTITY },
} as const;

/** Gives the fields their `fill` and `limit`. A malformed declaration is ignored here, so it prevents only writes. */
export function withDeclarations(
  schema: Schema,
  columnMetadata: ColumnMetadata,
  features: ReadonlySet<string>,
): Schema {
  const limits = new Map<number, TextLimit>();
  for (const { field } of walkFields(schema)) {
    for (const [id, limit] of limitsOf(field, columnMetadata.get(field.id)?.[LENGTH_LIMIT]) ?? [])
      limits.set(id, limit);
  }
  const limited = (field: Field): Field => {
    const limit = limits.get(field.id);
    return { ...field, type: mapChildren(field.type, limited), ...(limit && { limit }) };
  };
  return (limits.size > 0 ? schema.map(limited) : schema).map((field) => {
    const fill = fillOf(field, columnMetadata.get(field.id) ?? {}, features);
    return fill ? { ...field, fill } : field;
  });
}

function fillOf(field: Field, columnMetadata: FieldMetadata, features: ReadonlySet<string>): Fill | undefined {
  const identity = features.has(FILLS.identity.feature) && field.type.kind === "long" && identityOf(columnMetadata);
  if (identity) return identity;
  for (const kind of ["generated", "default"] as const) {
    const expression = columnMetadata[FILLS[kind].key];
    if (typeof expression === "string" && features.has(FILLS[kind].feature)) return { kind, expression };
  }
  return undefined;
}

function identityOf(columnMetadata: FieldMetadata): Identity | undefined {
  const [start, step] = [longOf(columnMetadata[`${IDENTITY}start`]), longOf(columnMetadata[`${IDENTITY}step`])];
  const allowsExplicit = columnMetadata[`${IDENTITY}allowExplicitInsert`];
  const hasSoundMark =
    columnMetadata[HIGH_WATER_MARK] === undefined || longOf(columnMetadata[HIGH_WATER_MARK]) !== undefined;
  if (start === undefined || !step || typeof allowsExplicit !== "boolean" || !hasSoundMark) return undefined;
  return { kind: "identity", start, step, allowsExplicit };
}

export function longOf(json: unknown): bigint | undefined {
  const value = typeof json === "bigint" ? json : Number.isSafeInteger(json) ? BigInt(json as number) : undefined;
  return value !== undefined && BigInt.asIntN(64, value) === value ? value : undefined;
}

/**
 * The limits of the strings in a field, by their ids. `declared` is the field's type as Spark spells it, such as
 * `struct<a:varchar(5),b:string>`. Undefined if that is not the field's type.
 */
export function limitsOf(field: Field, declared: unknown): [number, TextLimit][] | undefined {
  if (typeof declared !== "string") return [];
  const unnamed = declared.replace(/`[^`]*`/g, "");
  const types = [...unnamed.matchAll(/(?<=^|[:<,])(?:string|(char|varchar)\(\s*(\d{1,10})\s*\))(?=$|[,>])/g)];
  const strings = [...walkFields([field])].filter((it) => it.field.type.kind === "string");
  if (types.length !== strings.length) return undefined;
  return types.flatMap(([, kind, length], index): [number, TextLimit][] =>
    kind ? [[strings[index]!.field.id, { kind: kind as TextLimit["kind"], length: Number(length) }]] : [],
  );
}

/** The column metadata for `schema`. The keys of each declaration that has changed since `before` are rewritten. */
export function metadataForDeclarations(
  schema: Schema,
  before: Schema = [],
  present: ColumnMetadata = new Map(),
): ColumnMetadata {
  const columnMetadata = new Map(present);
  for (const { field, path } of walkFields(schema)) {
    const old = fieldsById(before).get(field.id)?.field;
    let own = columnMetadata.get(field.id) ?? {};
    if (formatFill(field) !== (old ? formatFill(old) : "")) {
      const isFill = (key: string): boolean => Object.values(FILLS).some((it) => key.startsWith(it.key));
      own = {
        ...own,
        ...Object.fromEntries(Object.keys(own).flatMap((key) => (isFill(key) ? [[key, undefined]] : []))),
      };
      own = { ...own, ...metadataForFill(field.fill) };
    }
    // Spark reads the limits from the top-level column.
    const limited = limitedType(field);
    if ((path.length === 1 || LENGTH_LIMIT in own) && limited !== (old && limitedType(old)))
      own = { ...own, [LENGTH_LIMIT]: limited };
    columnMetadata.set(field.id, own);
  }
  return columnMetadata;
}

function metadataForFill(fill: Fill | undefined): FieldMetadata {
  if (fill?.kind !== "identity") return fill ? { [FILLS[fill.kind].key]: fill.expression } : {};
  const { start, step, allowsExplicit } = fill;
  return { [`${IDENTITY}start`]: start, [`${IDENTITY}step`]: step, [`${IDENTITY}allowExplicitInsert`]: allowsExplicit };
}

function limitedType(field: Field): string | undefined {
  return [...walkFields([field])].some((it) => it.field.limit) ? sparkType(field) : undefined;
}

function sparkType({ type, limit }: Field): string {
  if (limit) return `${limit.kind}(${limit.length})`;
  if (type.kind === "list") return `array<${sparkType(type.element)}>`;
  if (type.kind === "map") return `map<${sparkType(type.key)},${sparkType(type.value)}>`;
  if (type.kind !== "struct") return SPARK_TYPE_NAMES[type.kind] ?? formatType(type);
  const spelled = (name: string): string => (/^[a-z_]\w*$/i.test(name) ? name : quoteSparkName(name));
  return `struct<${type.fields.map((field) => `${spelled(field.name)}:${sparkType(field)}`).join(",")}>`;
}
