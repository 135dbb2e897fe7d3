import type { readColumn } from "hyparquet/src/column.js";

/** The values of one leaf column, by page, with the levels that place them in rows. */
export type DecodedLeaf = ReturnType<typeof readColumn>;

/**
 * Gives the part of a leaf for each of some ascending ranges of rows. The Parquet library finds a row by
 * counting from the start of what it is given, which for every batch of a large row group would take quadratic time.
 */
export function leafCursor(leaf: DecodedLeaf, maxDefinitionLevel: number): (start: number, end: number) => DecodedLeaf {
  const { data: pages, definitionLevels = new Uint8Array(), repetitionLevels = new Uint8Array() } = leaf;
  let [row, level, page, value] = [0, 0, 0, 0];

  /** Moves to a row, and gives the values that it passed. */
  const advance = (to: number): DecodedLeaf["data"] => {
    let wanted = 0;
    for (; row < to; row++) {
      do {
        if ((definitionLevels[level++] ?? maxDefinitionLevel) >= maxDefinitionLevel) wanted++;
      } while (repetitionLevels[level]);
    }
    const passed: DecodedLeaf["data"] = [];
    while (wanted > 0) {
      if (page === pages.length) throw new Error("a column has fewer values than its levels say");
      const part = pages[page]!.slice(value, value + wanted);
      passed.push(part);
      wanted -= part.length;
      value += part.length;
      if (value === pages[page]!.length) [page, value] = [page + 1, 0];
    }
    return passed;
  };

  return (start, end) => {
    advance(start);
    const first = level;
    return {
      data: advance(end),
      skipped: start,
      definitionLevels: definitionLevels.subarray(first, level),
      repetitionLevels: repetitionLevels.subarray(first, level),
    };
  };
}
