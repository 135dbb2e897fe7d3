import { positionOf } from "../../model/types/schema.js";
import { quoteName } from "../../util/sql-fragment.js";
import { childrenOf, type Field, type Type } from "../../model/types/types.js";
import { childrenConversion, converted, member, plainConversion, type Conversion } from "./conversion.js";
import { sqlNames } from "./sql-text.js";

/** Gives the SQL that changes a value of this type, or undefined to leave it as it is. */
type LeafChange = (type: Type) => ((value: string) => string) | undefined;

function leafConversion(type: Type, changeOf: LeafChange): Conversion | undefined {
  const change = changeOf(type);
  if (change) return plainConversion(change);
  const children = childrenOf(type).map((child) => leafConversion(child.type, changeOf));
  return childrenConversion(type, children);
}

/** The value with each part of it, at any depth, changed as `changeOf` says for the part's type. */
export function mapLeaves(expression: string, type: Type, changeOf: LeafChange): string {
  return converted(expression, leafConversion(type, changeOf));
}

/** The value with each variant in it, at any depth, passed through `change`. */
export function mapVariants(expression: string, type: Type, change: (variant: string) => string): string {
  return mapLeaves(expression, type, ({ kind }) => (kind === "variant" ? change : undefined));
}

/** The value as the engine hands it to JavaScript, where a variant is its JSON text. */
export function forOutput(expression: string, type: Type): string {
  return mapVariants(expression, type, (value) => `CASE WHEN ${value} IS NOT NULL THEN CAST(${value} AS JSON) END`);
}

/** SQL for a field inside a table's row, given its path through structs. */
export function access(schema: readonly Field[], path: readonly Field[], alias?: string): string {
  let expression = (alias ? `${quoteName(alias)}.` : "") + sqlNames(schema)[positionOf(schema, path[0]!)]!;
  for (let depth = 1; depth < path.length; depth++) {
    expression = member(expression, positionOf(childrenOf(path[depth - 1]!.type), path[depth]!));
  }
  return expression;
}
