import type { RowGroup, SchemaElement, SchemaTree } from "hyparquet";
import { isUint8Array } from "../../../util/built-ins.js";
import { fromTwosComplement } from "../../../util/bytes.js";
import { formatDate, formatTimestamp } from "../../../model/values/calendar.js";
import { nextTurn } from "../../../util/promises.js";
import { formatScaled } from "../../../model/values/value-text.js";
import { isObject, member, toAction, type Action } from "../log/actions.js";
import { skipAdds, type DataSkippingFilter } from "./data-skipping.js";
import { UnreadableLogError, type Log } from "../log/log.js";
import { openParquet, type ParquetFile } from "./parquet-file.js";

/** Small batches let the garbage collector free the records of skipped files cheaply, in its young generation. */
const BATCH_ROWS = 1000;

/** The actions of some kinds in one Parquet checkpoint or sidecar, shaped as they are in a commit. */
export async function* readParquetActions(
  log: Log,
  location: string,
  kinds: readonly Action["kind"][],
  skipping?: DataSkippingFilter,
  recordedSize?: number,
): AsyncGenerator<Action[]> {
  const file = await openParquet(log.store, location);
  if (file.size !== (recordedSize ?? file.size)) {
    throw new UnreadableLogError(location, `it has ${file.size} bytes, but its checkpoint records ${recordedSize}`);
  }
  const kept = skipping && (await skipAdds(log, location, file, skipping));
  for (const batch of kept ?? []) {
    yield batch;
    await nextTurn();
  }
  for (const group of file.groups) {
    for (const column of file.columns) {
      const kind = kinds.find((name) => name === column.element.name);
      if (!kind || (kept && kind === "add") || isAllNull(group, kind)) continue;
      for await (const records of readRecords(file, group, column)) {
        yield records.map((record) => toAction(kind, record, log.root, location)!);
      }
    }
  }
}

async function* readRecords(file: ParquetFile, group: RowGroup, column: SchemaTree): AsyncGenerator<unknown[]> {
  const only = (keep: (name: string) => boolean): SchemaTree =>
    undecorated({ ...column, children: column.children.filter(({ element }) => keep(element.name)) });
  const plain = (name: string): boolean => !name.endsWith("_parsed");
  const read = await file.read(group, only(plain));
  const convert = converter(column);
  const typedStatistics = column.children.find(({ element }) => element.name === "stats_parsed");
  let readTyped: typeof read | undefined;

  const rows = Number(group.num_rows);
  for (let start = 0; start < rows; start += BATCH_ROWS) {
    if (start > 0) await nextTurn();
    const end = Math.min(start + BATCH_ROWS, rows);
    const records = read(start, end).map(convert);
    // Typed statistics have a column for each of the table's, so they are decoded only where the JSON is absent.
    if (typedStatistics && records.some((record) => isObject(record) && !record.stats)) {
      readTyped ??= await file.read(
        group,
        only((name) => name === "stats_parsed"),
      );
      for (const [index, row] of readTyped(start, end).entries()) {
        const record = records[index];
        if (isObject(record)) record.stats ||= statisticsJson(typedStatistics, member(row, "stats_parsed"));
      }
    }
    yield records.filter((record) => record !== undefined);
  }
}

/** Whether a row group has no action of this kind, judging by the null count of a field that every such action has. */
function isAllNull(group: RowGroup, kind: string): boolean {
  return group.columns.some(({ meta_data: chunk }) => {
    const [parent, name = "", ...deeper] = chunk?.path_in_schema ?? [];
    const isKey = parent === kind && deeper.length === 0 && /^(path|id|appId|domain|minReaderVersion)$/.test(name);
    return isKey && chunk?.statistics?.null_count === group.num_rows;
  });
}

/**
 * Strips the map and decimal annotations. With them, hyparquet rounds decimals to doubles and drops the key
 * `__proto__`.
 */
function undecorated(node: SchemaTree): SchemaTree {
  const raw = isMap(node) || decimalScale(node.element) !== undefined;
  const element = raw ? { ...node.element, converted_type: undefined, logical_type: undefined } : node.element;
  return { ...node, element, children: node.children.map(undecorated) };
}

function isMap({ element, children }: SchemaTree): boolean {
  const annotated = element.converted_type?.startsWith("MAP") === true || element.logical_type?.type === "MAP";
  return annotated && children.length === 1 && children[0]!.children.length === 2;
}

function decimalScale({ converted_type, logical_type, scale = 0 }: SchemaElement): number | undefined {
  if (logical_type?.type === "DECIMAL") return logical_type.scale;
  return converted_type === "DECIMAL" ? scale : undefined;
}

/** Turns decoded values into what JSON would have given: plain numbers, maps as objects, and no nulls in structs. */
function converter(node: SchemaTree): (value: unknown) => unknown {
  if (isMap(node)) {
    const { element, children } = node.children[0]!;
    const [key, value] = children.map((child) => child.element.name) as [string, string];
    return (map) => {
      const pairs = member(map, element.name) as Record<string, string>[] | undefined;
      return pairs && Object.fromEntries(pairs.map((pair) => [pair[key]!, pair[value]]));
    };
  }
  const fields = new Map(node.children.map((child) => [child.element.name, converter(child)]));
  return (value) => {
    if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
    if (fields.size === 0 || !isObject(value)) return value ?? undefined;
    for (const name in value) {
      const field = value[name];
      if (typeof field === "object" || typeof field === "bigint") value[name] = fields.get(name)?.(field);
    }
    return value;
  };
}

/** Typed statistics as JSON text, so that one decoder serves both and the next checkpoint can carry them on. */
function statisticsJson({ element, children }: SchemaTree, value: unknown): string | undefined {
  if (value === null || value === undefined) return undefined;
  if (children.length > 0) {
    const members = children.flatMap((child) => {
      const text = statisticsJson(child, member(value, child.element.name));
      return text === undefined ? [] : `${JSON.stringify(child.element.name)}:${text}`;
    });
    return `{${members.join()}}`;
  }
  const { type, converted_type: converted, logical_type: logical } = element;
  const scale = decimalScale(element);
  if (scale !== undefined) {
    if (!(scale >= 0 && scale <= 38) || typeof value === "string") return undefined;
    return formatScaled(isUint8Array(value) ? fromTwosComplement(value) : BigInt(value as number), scale);
  }
  if (typeof value === "bigint") {
    if (type !== "INT96" && logical?.type !== "TIMESTAMP" && !converted?.startsWith("TIMESTAMP")) return String(value);
    return `"${formatTimestamp(value, 6)}${logical?.type === "TIMESTAMP" && !logical.isAdjustedToUTC ? "" : "Z"}"`;
  }
  if (converted === "DATE" || logical?.type === "DATE") return `"${formatDate(value as number)}"`;
  if (typeof value === "number") return Number.isFinite(value) ? String(value) : `"${value}"`;
  return typeof value === "object" ? undefined : JSON.stringify(value);
}
