// A load converts values as it copies them. An adopted file stays as it is, so every engine must read it alike.
import { annotationOf, PHYSICAL_TYPES } from "../../engine/parquet/footer/annotations.js";
import type { StoredColumn } from "../../engine/parquet/footer/column-tree.js";
import { isInt96 } from "../../engine/parquet/int96-profile.js";
import type { Leaf } from "../../engine/parquet/footer/leaf-types.js";
import { typeOf } from "../../engine/parquet/loaded-values.js";
import type { Adoption } from "../../formats/adoption.js";
import type { FormatName } from "../../formats/format.js";
import { nearestType } from "../../formats/providers.js";
import type { Type } from "../../model/types/types.js";
import { refusal, type ForeignFile } from "./footers.js";

/** What the table's format allows in adopted files. */
export interface Rules extends Adoption {
  readonly format: FormatName;
}

/** The annotations that some reader of each format cannot read. */
const UNREADABLE = ["UNKNOWN", "INTERVAL", "FLOAT16", "TIME_MILLIS", "TIME_NANOS", "TIMESTAMP_NANOS"];

/** Throws unless every reader takes the values of these columns, at every depth, as they are. */
export function checkReadable(file: ForeignFile, rules: Rules, columns = file.columns, prefix = ""): void {
  for (const column of columns) {
    const fault = faultOf(column, rules);
    if (fault) throw refusal(file, prefix + column.name, fault);
    checkReadable(file, rules, column.children, `${prefix}${column.name}.`);
  }
}

function faultOf(column: StoredColumn, { format, unreadable }: Rules): string | undefined {
  const { name, kind, children, leaf, fault, needsCopy } = column;
  if (fault) return fault;
  if (kind === "variant") return "it is a variant, which writers lay out in ways that not every reader takes";
  const isBareList = kind === "list" && !column.optional && children[0]!.name === name;
  if (!leaf) return needsCopy || isBareList ? "it has an old layout, on which readers disagree" : undefined;
  if (leaf.hasHugeValues) return "it has a value of more than 1 GiB, which is the limit";
  if (leaf.legacyZone !== undefined && !isInt96(column))
    return "it may hold old dates in Spark's legacy calendar, on which readers disagree";
  const { decoding } = leaf;
  if (decoding?.from === "wide-decimal") return "it is a decimal of more than 38 digits";
  if (decoding?.from === "timestamp-millis" || (decoding?.from === "time" && decoding.digits < 9))
    return "its statistics do not show that its values lie within the range of its type";
  const annotation = decoding?.from === "time" ? "TIME_NANOS" : annotationOf(leaf.shown);
  if (annotation === undefined)
    return leaf.needsCopy ? `it has an annotation that not every reader of ${format} takes` : undefined;
  if (![...UNREADABLE, ...unreadable].includes(annotation)) return undefined;
  return `its Parquet type is ${annotation}, which not every reader of ${format} takes`;
}

/** The type under which readers take a column that has passed `checkReadable`. */
export function storedType(column: StoredColumn, { format }: Rules): Type {
  return typeOf(column, (leaf) => nearestType(format, leafType(leaf)));
}

function leafType({ type, shown }: Leaf): Type {
  const physical = PHYSICAL_TYPES[shown.field_1!];
  // Spark and Iceberg read INT96 only as instants.
  if (physical === "INT96") return { kind: "timestamptz" };
  return type.kind === "binary" && physical === "FIXED" ? { kind: "fixed", length: shown.field_2! } : type;
}

/** Whether readers take a stored value of the type `from` in a column of the wider type `to`. */
export function isPromoted(from: Type, to: Type, { promotes }: Rules): boolean {
  if (!promotes) return false;
  if (from.kind === "decimal" && to.kind === "decimal") return from.scale === to.scale && from.precision < to.precision;
  return (from.kind === "int" && to.kind === "long") || (from.kind === "float" && to.kind === "double");
}
