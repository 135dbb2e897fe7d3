// A footer says nothing about the values of an INT96 column. DuckDB cuts off their nanoseconds, and misreads those
// before 4713 BC, so it is first asked whether there are any such values.
import type { Session } from "../duckdb/engine.js";
import { member, rebuildList } from "../sql/conversion.js";
import { PHYSICAL_TYPES } from "./footer/annotations.js";
import type { StoredColumn } from "./footer/column-tree.js";
import type { Leaf } from "./footer/leaf-types.js";

export function isInt96({ leaf }: StoredColumn): boolean {
  return PHYSICAL_TYPES[leaf?.shown.field_1 ?? -1] === "INT96";
}

/** An INT96 leaf: SQL for its top-level column, and the columns from that one down to the leaf. */
export interface Int96Column {
  readonly sql: string;
  readonly path: readonly StoredColumn[];
}

/**
 * Finds the INT96 leaves that DuckDB would not deliver exactly, and returns another way to read each. `rows` must
 * deliver INT96 as nanoseconds, which are infinite if they overflow 64 bits.
 */
export async function profileInt96(
  session: Session,
  rows: string,
  leaves: readonly Int96Column[],
  isSpark: boolean,
): Promise<Map<StoredColumn, Leaf>> {
  const tests = leaves.flatMap((leaf) => [
    anyValue(leaf, (value) => `epoch_ns(${value}) % 1000 <> 0`),
    anyValue(leaf, (value) => `isinf(${value})`),
  ]);
  const [found] = await session.rows(
    `SELECT ${tests.map((test) => `bool_or(${test})`).join(", ")} FROM ${rows}`,
    tests.map(() => ({ kind: "boolean" })),
  );
  const replaced = new Map<StoredColumn, Leaf>();
  leaves.forEach(({ path }, index) => {
    const [hasNanos, isFar] = found!.slice(2 * index, 2 * index + 2);
    if (!hasNanos && !isFar) return;
    replaced.set(path.at(-1)!, {
      type: { kind: hasNanos ? "timestamp_ns" : "timestamp" },
      sqlType: "BLOB",
      shown: { field_1: PHYSICAL_TYPES.indexOf("FIXED"), field_2: 12 },
      needsCopy: true,
      decoding: { from: "int96", isSpark },
      legacyZone: path.at(-1)!.leaf!.legacyZone,
    });
  });
  return replaced;
}

/** SQL for whether the test holds for any of a row's values. Lists are flattened one by one, so no lambdas nest. */
export function anyValue({ sql, path }: Int96Column, test: (value: string) => string): string {
  let isList = false;
  const apply = (step: (value: string) => string): string => (isList ? rebuildList(sql, step) : step(sql));
  for (const [depth, { kind, children }] of path.slice(0, -1).entries()) {
    const index = children.indexOf(path[depth + 1]!);
    if (kind === "struct") sql = apply((struct) => member(struct, index));
    if (kind === "map") sql = apply((map) => `${index === 0 ? "map_keys" : "map_values"}(${map})`);
    if (kind !== "struct") [sql, isList] = [isList ? `flatten(${sql})` : sql, true];
  }
  return isList ? `list_contains(${apply(test)}, true)` : test(sql);
}
