import { toUtf8 } from "../../util/bytes.js";
import { InputError, quoted } from "../../util/errors.js";
import { dottedName, fieldsById, requirePath } from "../types/schema.js";
import { canTransform, resultType, type Transform } from "./transforms.js";
import { formatName, formatType, isPrimitive, type Field, type PrimitiveType, type Schema } from "../types/types.js";
import { formatValue } from "../values/value-text.js";
import type { Value } from "../types/values.js";

export interface PartitionField {
  readonly name: string;
  /** The id of the source column, which may have been dropped since. */
  readonly sourceId: number;
  readonly transform: Transform;
  /** The type of the partition value. */
  readonly type: PrimitiveType;
}

/** Files with the same spec share one object, because results are cached by the object's identity. */
export interface PartitionSpec {
  readonly id: number;
  readonly fields: readonly PartitionField[];
}

/** One value for each field of a spec. */
export type Partition = readonly (Value | null)[];

const CALL = /^(\w+)\s*(?:\[(\d+)\]\s*)?\((.*)\)$/s;
const NAME_SUFFIX = { bucket: "_bucket", truncate: "_trunc", void: "_null", identity: "" };

/** Reads `column`, `day(column)`, `bucket(16, column)` and the like. */
export function parsePartitioning(terms: readonly string[], schema: Schema): PartitionField[] {
  const fields = terms.map((term) => parseTerm(term.trim(), schema));
  for (const [index, field] of fields.entries()) {
    if (fields.findIndex((other) => other.name === field.name) !== index) {
      throw new InputError(`The partitioning has ${quoted(field.name)} twice.`);
    }
  }
  return fields;
}

function parseTerm(term: string, schema: Schema): PartitionField {
  const { path, type, transform } = parseTransformed(term, schema, "partition");
  const suffix = (NAME_SUFFIX as Record<string, string>)[transform.kind] ?? `_${transform.kind}`;
  return { name: dottedName(path) + suffix, sourceId: path.at(-1)!.id, transform, type: resultType(transform, type) };
}

/** Reads a column or a transform of one. `type` is the column's, and `verb` is for errors. */
export function parseTransformed(
  term: string,
  schema: Schema,
  verb: "partition" | "sort",
): { path: Field[]; type: PrimitiveType; transform: Transform } {
  const call = schema.some((field) => field.name === term) ? null : CALL.exec(term);
  const { transform, column } = call
    ? parseCall(term, verb, call[1]!.toLowerCase(), call[2], call[3]!)
    : { transform: { kind: "identity" } as const, column: term };
  const path = requirePath(schema, /^".*"$/s.test(column) ? column.slice(1, -1).replaceAll('""', '"') : column);
  const { type } = path.at(-1)!;
  if (!isPrimitive(type) || !canTransform(transform, type)) {
    throw new InputError(`Cannot ${verb} by ${quoted(term)}: the column is of type ${formatType(type)}.`);
  }
  return { path, type, transform };
}

function parseCall(
  term: string,
  verb: string,
  name: string,
  bracketed: string | undefined,
  inside: string,
): { transform: Transform; column: string } {
  if (name === "bucket" || name === "truncate") {
    const size = /^\s*(\d+)\s*,|,\s*(\d+)\s*$/;
    const match = bracketed === undefined ? size.exec(inside) : null;
    const count = Number(bracketed ?? match?.[1] ?? match?.[2]);
    if (!(count >= 1 && count < 2 ** 31)) {
      throw new InputError(`Cannot ${verb} by ${quoted(term)}: write ${name}(N, column), with N at least 1.`);
    }
    const transform: Transform = name === "bucket" ? { kind: name, count } : { kind: name, width: count };
    return { transform, column: (match ? inside.replace(size, "") : inside).trim() };
  }
  const kind = (["identity", "year", "month", "day", "hour", "void"] as const).find(
    (candidate) => name === candidate || name === `${candidate}s`,
  );
  if (!kind || bracketed !== undefined) {
    throw new InputError(
      `Unknown ${verb} transform in ${quoted(term)}. Use year, month, day, hour, bucket, truncate or void.`,
    );
  }
  return { transform: { kind }, column: inside.trim() };
}

/** The terms that `parsePartitioning` reads. */
export function formatPartitioning(fields: readonly PartitionField[], schema: Schema): string[] {
  return fields.map(({ name, sourceId, transform }) => {
    const source = fieldsById(schema).get(sourceId);
    return formatTransformed(transform, source ? dottedName(source.path) : formatName(name));
  });
}

export function formatTransformed(transform: Transform, column: string): string {
  if (transform.kind === "identity") return column;
  if (transform.kind === "bucket") return `bucket(${transform.count}, ${column})`;
  if (transform.kind === "truncate") return `truncate(${transform.width}, ${column})`;
  return `${transform.kind === "unknown" ? transform.name : transform.kind}(${column})`;
}

/** The folder of a partition: `name=value/` for each field. It is only for people, as readers use the metadata. */
export function partitionFolder(spec: PartitionSpec, partition: Partition): string {
  return spec.fields
    .map(
      (field, index) =>
        `${escapeSegment(field.name)}=${escapeSegment(partitionText(field, partition[index] ?? null))}/`,
    )
    .join("");
}

/** What the name of a partition's folder has in the place of a null value. */
export const HIVE_NULL = "__HIVE_DEFAULT_PARTITION__";

export function partitionText({ transform, type }: PartitionField, value: Value | null): string {
  if (value === null) return HIVE_NULL;
  const count = value as number;
  switch (transform.kind) {
    case "year":
      return String(1970 + count);
    case "month":
      return `${1970 + Math.floor(count / 12)}-${String((((count % 12) + 12) % 12) + 1).padStart(2, "0")}`;
    case "hour":
      return formatValue({ kind: "timestamp" }, BigInt(count) * 3_600_000_000n)
        .slice(0, -6)
        .replace("T", "-");
    default:
      return formatValue(type, value);
  }
}

/** The longest name or value in a folder's name, so that both together fit the 255 bytes that file systems allow. */
const MAX_SEGMENT = 100;

function escapeSegment(text: string): string {
  let segment = "";
  for (const character of text) {
    const escaped = /[\w.-]/.test(character)
      ? character
      : Array.from(toUtf8(character), (byte) => `%${byte.toString(16).toUpperCase().padStart(2, "0")}`).join("");
    if (segment.length + escaped.length > MAX_SEGMENT) break;
    segment += escaped;
  }
  return segment;
}
