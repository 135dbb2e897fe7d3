// DuckDB's reader changes a stored variant in two ways. It takes the variant null for a missing value. And it renames a
// shredded key as it does a column, if the key is empty or differs from another only in case. So such a variant is shown
// to it differently in the file's copy (plain-copy.ts), and the difference is undone in SQL.

import { encodeVariant } from "../../../model/values/variant-encoding.js";
import type { SchemaTree } from "../../../parquet/schema-tree.js";
import type { SchemaElement } from "../../../parquet/thrift-footer.js";
import { toUtf8 } from "../../../util/bytes.js";
import { member, plainConversion, type Conversion } from "../../sql/conversion.js";
import { literal } from "../../sql/sql-text.js";
import { standInFor } from "../../sql/variant-keys.js";
import { withOwnKeys } from "../../sql/variants.js";

interface Element {
  readonly name: string;
  readonly written: SchemaElement;
  readonly mayHoldVariantNull?: boolean;
}

/** How DuckDB must be shown a variant. */
export interface ShownVariant {
  /** It may hold the variant null, and so is put inside a struct, which is null only where the value is missing. */
  readonly isWrapped?: boolean;
  /** Some of its shredded keys have stand-ins for their names. */
  readonly hasStandIns?: boolean;
}

export function showVariant(group: SchemaTree<Element>): ShownVariant & { elements: SchemaElement[] } {
  let standIns = 0;
  const flatten = ({ children }: SchemaTree<Element>): SchemaElement[] => {
    const taken = new Set<string>();
    return children.flatMap((child) => {
      const { name, written } = child;
      const isUsable = name !== "" && !name.includes("\0") && !taken.has(name.toLowerCase());
      taken.add(name.toLowerCase());
      return [isUsable ? written : { ...written, field_4: toUtf8(standInFor(name, standIns++)) }, ...flatten(child)];
    });
  };
  const elements = [group.written, ...flatten(group)];
  return { elements, isWrapped: group.children.some((child) => child.mayHoldVariantNull), hasStandIns: standIns > 0 };
}

/** Converts the variant that a scan delivers back to the stored value. Undefined if no conversion is needed. */
export function restoreVariant({ isWrapped, hasStandIns }: ShownVariant): Conversion | undefined {
  if (!isWrapped && !hasStandIns) return undefined;
  return plainConversion((sql) => {
    const read = isWrapped ? `coalesce(${member(sql, 0)}, ${literal({ kind: "variant" }, encodeVariant(null))})` : sql;
    return `CASE WHEN ${sql} IS NOT NULL THEN ${hasStandIns ? withOwnKeys(read) : read} END`;
  });
}
