// A file appears only when it is whole. It is written as a draft, which is then renamed or uploaded.
import { statSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { InputError } from "../../util/errors.js";
import type { Batch } from "../../model/types/values.js";
import { checkStorable } from "../js-parquet/parquet-schema.js";
import type { ExportedRows } from "./exported-rows.js";
import { fileEncoding, type ExportOptions } from "./options.js";
import { exportParquet } from "./parquet-export.js";
import { withTargetName, type Target } from "./target.js";
import { exportText, textFormat } from "./text-export.js";

/** Writes all the rows to the path, unless the signal stops it, and returns their number. */
type Write = (draft: string, signal: AbortSignal | undefined) => Promise<number>;

/** Writes rows to one file, and returns their number. */
export async function exportFile(target: Target, rows: ExportedRows, options: ExportOptions): Promise<number> {
  const { name, engine, store } = target;
  const { columns } = rows;
  const encoding = fileEncoding(name, options);
  if (encoding.format === "parquet") checkStorable(columns);
  const write: Write = async (draft, signal) => {
    if (encoding.format === "parquet") {
      return engine.withSession(signal, async (session) => {
        session.alias(draft, name);
        return exportParquet(session, await rows.query(session), columns, draft);
      });
    }
    const batches = until(signal, rows.batches());
    if (encoding.format !== "xlsx") return exportText(draft, batches, textFormat(encoding, columns, options), encoding);
    return (await import("./workbook-export.js")).exportWorkbook(draft, batches, columns, options);
  };
  return (store.isRemote ? uploaded(target, write) : renamed(target, write)).catch((error: unknown) => {
    throw withTargetName(error, target);
  });
}

async function* until(signal: AbortSignal | undefined, batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
  for await (const batch of batches) {
    signal?.throwIfAborted();
    yield batch;
  }
}

async function renamed({ location, engine, environment, signal }: Target, write: Write): Promise<number> {
  const draft = join(dirname(location), `.varve-${environment.uuid()}.tmp`);
  try {
    await writeFile(draft, "");
    const count = await write(draft, signal);
    await rename(draft, location);
    return count;
  } catch (error) {
    await engine.scratch.discard([draft]);
    throw error;
  }
}

/** The share of the cache that a write has. The rest is for the files that are being read. */
const WRITING_LEASES = 3;
const MEASURE_EVERY_MS = 50;

/** The draft is in the cache. DuckDB cannot pause while it writes, so the draft is measured as it grows. */
async function uploaded({ name, location, store, signal }: Target, write: Write): Promise<number> {
  const folder = await store.stagingFolder(location);
  const draft = join(folder, "export");
  const room = Math.ceil(WRITING_LEASES * store.maxLeaseBytes);
  const overflow = new AbortController();
  const reservations: (Promise<() => void> | undefined)[] = [];
  let reserved = 0;
  const measure = (): void => {
    const size = statSync(draft, { throwIfNoEntry: false })?.size ?? 0;
    if (size > room) return overflow.abort(tooLarge(name, room));
    if (size <= reserved) return;
    const wanted = Math.min(2 * size, room);
    reservations.push(store.reserveLocal?.(wanted - reserved));
    reserved = wanted;
  };
  const timer = setInterval(measure, MEASURE_EVERY_MS);
  try {
    const count = await write(draft, signal ? AbortSignal.any([signal, overflow.signal]) : overflow.signal);
    measure();
    overflow.signal.throwIfAborted();
    await store.moveIn([{ from: draft, to: location }]);
    return count;
  } finally {
    clearInterval(timer);
    for (const reservation of reservations) (await reservation)?.();
    await rm(folder, { recursive: true, force: true });
  }
}

function tooLarge(name: string, room: number): InputError {
  return new InputError(
    `${name} would be over ${room} bytes, which is all that the cache has room for while a file waits to be uploaded. ` +
      "Export to a folder, which can be any size, or raise storage.cache.maxBytes (VARVE_CACHE_BYTES).",
    { file: name },
  );
}
