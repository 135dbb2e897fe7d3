import { CorruptTableError } from "../util/errors.js";
import { MAX_SCHEMA_DEPTH } from "../model/types/types.js";

export type SchemaTree<Element> = Element & { readonly children: readonly SchemaTree<Element>[] };

/** Builds the tree from a footer's schema, which lists the elements depth first, each with its number of children. */
export function schemaTree<Element>(
  elements: readonly Element[],
  countOf: (element: Element) => number,
  location: string,
): SchemaTree<Element> {
  let next = 0;
  const take = (depth: number): SchemaTree<Element> => {
    const element = elements[next++];
    // A list or a map takes two levels in Parquet.
    if (!element || depth > 2 * MAX_SCHEMA_DEPTH)
      throw new CorruptTableError(`${location} has a damaged or too deep schema.`, { file: location });
    const children: SchemaTree<Element>[] = [];
    while (children.length < countOf(element)) children.push(take(depth + 1));
    return { ...element, children };
  };
  return take(0);
}

/** For each leaf, the names that lead to it from below the root. */
export function leafPaths<Element, Name>(root: SchemaTree<Element>, nameOf: (element: Element) => Name): Name[][] {
  return root.children.flatMap((child) =>
    (child.children.length === 0 ? [[]] : leafPaths(child, nameOf)).map((path) => [nameOf(child), ...path]),
  );
}
