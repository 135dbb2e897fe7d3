import type { SchemaTree } from "../../../parquet/schema-tree.js";
import { isLeaf, type SchemaElement } from "../../../parquet/thrift-footer.js";
import { annotationOf, CONVERTED_TYPES } from "./annotations.js";
import type { Leaf } from "./leaf-types.js";
import { showVariant, type ShownVariant } from "./stored-variants.js";

/** A column as a Parquet file holds it, with the wrappers of lists and maps taken off. */
export interface StoredColumn extends ShownVariant {
  readonly name: string;
  readonly id: number | undefined;
  readonly kind: "leaf" | "struct" | "list" | "map" | "variant";
  readonly optional: boolean;
  /** A list has its element, and a map its key and value. */
  readonly children: readonly StoredColumn[];
  readonly leaf?: Leaf;
  /** For a variant or an invalid leaf: the schema's elements, depth first, as DuckDB is shown them. */
  readonly elements?: readonly SchemaElement[];
  /** DuckDB would misread or refuse this column's type or layout, so it reads a copy of the file: see plain-copy.ts. */
  readonly needsCopy?: boolean;
  /** The column is not valid Parquet, for this reason. */
  readonly fault?: string;
}

/** An element of the footer's schema, with its name as text and, if it has a valid type, how it is read. */
export interface Element {
  readonly name: string;
  readonly written: SchemaElement;
  readonly leaf: Leaf | undefined;
  /** It is called `value`, and its statistics do not rule out the encoding of the variant null. */
  readonly mayHoldVariantNull?: boolean;
}

type Node = SchemaTree<Element>;

export const [REQUIRED, OPTIONAL, REPEATED] = [0, 1, 2];

const isRepeated = (node: Node): boolean => node.written.field_3 === REPEATED;

/** Treats a repeated node as the element of the list that it stands for. */
const single = (node: Node): Node => ({ ...node, written: { ...node.written, field_3: REQUIRED } });

/** Follows the backward-compatibility rules of LogicalTypes.md, since old writers laid out lists in several ways. */
export function toColumn(node: Node): StoredColumn {
  const { name, written, leaf } = node;
  const column = (kind: StoredColumn["kind"], children: readonly Node[], needsCopy = false): StoredColumn => ({
    name,
    id: written.field_9,
    kind,
    optional: written.field_3 === OPTIONAL,
    children: children.map(toColumn),
    needsCopy,
  });
  const annotation = annotationOf(written);
  if (isRepeated(node)) return column("list", [single(node)], !isPlainElement(node));
  const [inner] = node.children;
  if (leaf) return { ...column("leaf", [], leaf.needsCopy), leaf };
  if (isLeaf(written)) {
    const elements = [{ field_1: written.field_1, field_2: written.field_2 }];
    return { ...column("leaf", [], true), elements, fault: "its annotation does not suit its physical type" };
  }
  if (!inner) return { ...column("struct", []), fault: "it has no members" };
  if (annotation === "VARIANT") return { ...column("variant", []), ...showVariant(node) };
  const isWrapper = node.children.length === 1 && isRepeated(inner);
  const isKnownToDuckDB = CONVERTED_TYPES[written.field_6 ?? -1] === annotation;
  if (isWrapper && annotation === "LIST") {
    const isElement =
      inner.children.length !== 1 ||
      isRepeated(inner.children[0]!) ||
      inner.name === "array" ||
      inner.name === `${name}_tuple`;
    const isUsual = isKnownToDuckDB && (isElement ? isPlainElement(inner) : !annotationOf(inner.written));
    return column("list", isElement ? [single(inner)] : inner.children, !isUsual);
  }
  if (isWrapper && (annotation?.startsWith("MAP") || annotationOf(inner.written) === "MAP_KEY_VALUE")) {
    // A map without values is a set of keys.
    if (inner.children.length === 1) return column("list", inner.children, true);
    if (inner.children.length === 2) return column("map", inner.children, annotation !== "MAP" || !isKnownToDuckDB);
  }
  const isMalformed = annotation === "LIST" || annotation === "MAP";
  const struct = column("struct", node.children, written.field_6 !== undefined);
  return isMalformed ? { ...struct, fault: `it is not laid out as a ${annotation.toLowerCase()} must be` } : struct;
}

/** Whether DuckDB takes a repeated node for a list's element. It drops the struct around a single member. */
function isPlainElement({ children, written }: Node): boolean {
  return children.length === 0 || (children.length > 1 && annotationOf(written) === undefined);
}

/** Yields the path to the column and to each column nested in it. Each path ends in the column itself. */
export function* walkColumn(column: StoredColumn, parents: readonly StoredColumn[] = []): Generator<StoredColumn[]> {
  const path = [...parents, column];
  yield path;
  for (const child of column.children) yield* walkColumn(child, path);
}

/** The same column, with those leaves replaced for which `change` gives another. */
export function mapLeaves(
  column: StoredColumn,
  change: (leaf: Leaf, column: StoredColumn) => Leaf | undefined,
): StoredColumn {
  if (!column.leaf) return { ...column, children: column.children.map((child) => mapLeaves(child, change)) };
  const leaf = change(column.leaf, column);
  return leaf ? { ...column, leaf, needsCopy: leaf.needsCopy } : column;
}
