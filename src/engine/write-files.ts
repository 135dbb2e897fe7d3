import { concatBatches, weigh } from "../model/batches.js";
import type { NewFile } from "../model/data-file.js";
import { walkFields } from "../model/schema.js";
import type { Batch } from "../model/values.js";
import { writeBatch } from "./batch-writer.js";
import { copyToFiles } from "./copy-writer.js";
import type { Session } from "./engine.js";
import { access } from "./reshape.js";
import { tableOrder, type Destination } from "./written-file.js";

/** Writes the rows of a query, which has the table's columns in order, as data files. */
export async function writeQuery(session: Session, query: string, destination: Destination): Promise<NewFile[]> {
  const { schema } = destination.definition;
  // DuckDB would write `fixed` as variable-length bytes, which other engines misread.
  const canCopy = ![...walkFields(schema)].some(({ field }) => field.type.kind === "fixed");
  const order = destination.order ?? (canCopy ? undefined : tableOrder(destination));
  const terms = order?.terms((path) => access(schema, path)) ?? [];
  const ordered = terms.length > 0 ? `SELECT * FROM (${query}) ORDER BY ${terms.join(", ")}` : query;
  if (canCopy) return copyToFiles(session, ordered, destination);
  const files: NewFile[][] = [];
  let pending: Batch[] = [];
  let weight = 0;
  const flush = async (): Promise<void> => {
    files.push(await writeBatch(concatBatches(pending, schema.length), destination));
    [pending, weight] = [[], 0];
  };
  for await (const batch of session.stream(
    ordered,
    schema.map((field) => field.type),
  )) {
    pending.push(batch);
    weight += weigh(batch.columns);
    if (weight >= BUFFERED_BYTES) await flush();
  }
  await flush();
  return files.flat();
}

const BUFFERED_BYTES = 16 * 2 ** 20;

/** Whether `writeBatch` can do all that the table asks: it has few codecs, applies no rules, and does not sort. */
export function canWriteBatch({ settings }: Destination): boolean {
  const { compression, rules = [], sortOrder = [] } = settings;
  return ["snappy", "uncompressed", undefined].includes(compression) && rules.length + sortOrder.length === 0;
}
