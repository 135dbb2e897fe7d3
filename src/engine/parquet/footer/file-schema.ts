import { viewOf } from "../../../util/bytes.js";
import { schemaTree } from "../../../parquet/schema-tree.js";
import { isLeaf, type Footer, type SchemaElement } from "../../../parquet/thrift-footer.js";
import { sumBy } from "../../../util/collections.js";
import { PHYSICAL_TYPES } from "./annotations.js";
import { toColumn, type Element, type StoredColumn } from "./column-tree.js";
import { leafOf, type Evidence } from "./leaf-types.js";

/** What a footer says about how its file must be read. */
export interface FileContents {
  readonly columns: readonly StoredColumn[];
  readonly rows: number;
  readonly isBySpark: boolean;
}

// A name that is not UTF-8 must not keep the file's other columns from being read.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function contentsOf(footer: Footer, location: string): FileContents {
  const spark = sparkMarkers(footer);
  let chunks = 0;
  const elements = footer.field_2.map((written, index): Element => {
    const name = decoder.decode(written.field_4);
    if (index === 0 || !isLeaf(written)) return { name, written, leaf: undefined };
    const legacyZone = PHYSICAL_TYPES[written.field_1!] === "INT96" ? spark?.int96Zone : spark?.zone;
    const chunk = chunks++;
    const leaf = leafOf(written, { isWithin: boundsTest(footer, chunk, written), legacyZone });
    return {
      name,
      written,
      leaf: leaf && hasHugeValues(footer, chunk) ? { ...leaf, hasHugeValues: true } : leaf,
      mayHoldVariantNull: name === "value" && mayStartWithZero(footer, chunk),
    };
  });
  return {
    columns: schemaTree(elements, ({ written }) => written.field_5 ?? 0, location).children.map(toColumn),
    // The count for the whole file is wrong in some old files, and DuckDB goes by the row groups.
    rows: sumBy(footer.field_4, (group) => Number(group.field_3)),
    isBySpark: spark !== undefined,
  };
}

/**
 * The writer's time zone, for each kind of column that Spark wrote in its legacy calendar. Undefined if Spark did not
 * write the file.
 */
function sparkMarkers({ field_5: pairs = [] }: Footer): { zone?: string; int96Zone?: string } | undefined {
  const values = new Map(pairs.map(({ field_1: key, field_2: value }) => [decoder.decode(key), value]));
  const marker = (name: string): string | undefined => {
    const key = `org.apache.spark.${name}`;
    return values.has(key) ? decoder.decode(values.get(key)) : undefined;
  };
  const version = marker("version");
  if (version === undefined) return undefined;
  const isBefore = (first: string): boolean => version.localeCompare(first, "en", { numeric: true }) < 0;
  // Before 3.2 Spark recorded no zone. It reads such a file in its session's zone, and Varve's is always UTC.
  const zone = marker("timeZone") ?? "UTC";
  return {
    zone: isBefore("3.0") || marker("legacyDateTime") !== undefined ? zone : undefined,
    int96Zone: isBefore("3.1") || marker("legacyINT96") !== undefined ? zone : undefined,
  };
}

/** Whether the mean size of the values is above 1 GiB in some row group's chunk with this index. */
function hasHugeValues(footer: Footer, index: number): boolean {
  return footer.field_4.some(({ field_1: chunks }) => {
    const { field_5: values = 0n, field_6: bytes = 0n } = chunks[index]!.field_3 ?? {};
    return values > 0n && bytes > values * 2n ** 30n;
  });
}

/** Whether a value in some row group's chunk with this index may start with a zero byte, as only the variant null does. */
function mayStartWithZero(footer: Footer, index: number): boolean {
  return footer.field_4.some(({ field_1: chunks }) => {
    const { field_5: values, field_12: statistics } = chunks[index]!.field_3 ?? {};
    return values !== (statistics?.field_3 ?? 0n) && !statistics?.field_6?.[0];
  });
}

/** Tests whether a 32- or 64-bit column's bounds lie in a range in every row group. `index` is the column's chunk. */
function boundsTest(footer: Footer, index: number, { field_1: physical }: SchemaElement): Evidence["isWithin"] {
  const width = PHYSICAL_TYPES[physical!] === "INT32" ? 4 : 8;
  return (least, most) =>
    footer.field_4.every(({ field_1: chunks }) => {
      const { field_5: values, field_12: statistics } = chunks[index]!.field_3 ?? {};
      if (values === (statistics?.field_3 ?? 0n)) return true;
      return [statistics?.field_6 ?? statistics?.field_2, statistics?.field_5 ?? statistics?.field_1].every((bytes) => {
        if (bytes?.length !== width) return false;
        const bound = width === 4 ? viewOf(bytes).getInt32(0, true) : viewOf(bytes).getBigInt64(0, true);
        return bound >= least && bound <= most;
      });
    });
}
