import { positionOf } from "../../model/types/schema.js";
import { quoteName } from "../../util/sql-fragment.js";
import { childrenOf, type Field, type Type } from "../../model/types/types.js";
import {
  converted,
  listConversion,
  mapConversion,
  member,
  memberPart,
  plainConversion,
  structConversion,
  type Conversion,
} from "./conversion.js";
import { sqlNames } from "./sql-text.js";

function variantConversion(type: Type, change: (variant: string) => string): Conversion | undefined {
  if (type.kind === "variant") return plainConversion(change);
  const children = childrenOf(type).map((child) => variantConversion(child.type, change));
  if (!children.some(Boolean)) return undefined;
  if (type.kind === "list") return listConversion(children[0]);
  if (type.kind === "map") return mapConversion(children[0], children[1]);
  return structConversion(
    sqlNames(childrenOf(type)),
    children.map((child, index) => memberPart(index, child)),
  );
}

/** The value with each variant in it, at any depth, passed through `change`. */
export function mapVariants(expression: string, type: Type, change: (variant: string) => string): string {
  return converted(expression, variantConversion(type, change));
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
