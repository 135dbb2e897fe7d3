// A preview is the write itself, stopped at the moment when it would write its first file.
import type { Session } from "../engine/duckdb/engine.js";
import type { FileOptions } from "../engine/sources/file/file-options.js";
import type { RowSource } from "../engine/sources/source.js";
import { formatType } from "../model/types/types.js";
import { runtimeOf } from "../runtime/runtime.js";
import { ignoreMissingTable, InputError } from "../util/errors.js";
import type { WriteTableOptions } from "./load-definition.js";
import { findInCatalog, resolveTable } from "./locate/in-catalog.js";
import { catalogFor } from "./locate/new-table.js";
import { StatementRun } from "./run/statement-run.js";
import { runCall } from "./shared/context.js";
import type { AnyVersion } from "./shared/version.js";
import { writeAndExplain, type StartRun } from "./write-table.js";

/** What a load of files would do. */
export interface WritePreview {
  /** Whether it would create the table. Undefined, like `schema`, if it fails before that is known. */
  readonly creates: boolean | undefined;
  /** The table's columns after the load. */
  readonly schema: readonly { readonly name: string; readonly type: string; readonly required: boolean }[] | undefined;
  /** The files that it would read. The size of a URL or a pipe is not known. */
  readonly files: readonly { readonly name: string; readonly bytes: number | undefined }[];
  readonly rowsInserted: number;
  /** The rows that would go to `onBadRow`, which is not called. */
  readonly rowsRejected: number;
  /** What the user should know about the columns of a new table, in sentences. */
  readonly notes: readonly string[];
  /** The error that the load would stop at. */
  readonly error: InputError | undefined;
}

class Stop extends Error {}

class PreviewRun extends StatementRun {
  rows = 0;

  override async write(session: Session, query: string): Promise<never> {
    // The hash has every value converted and checked.
    const [counted] = await session.json(`SELECT count(*) AS varve_rows, max(hash(COLUMNS(*))) FROM (${query})`);
    this.rows = Number(counted!.varve_rows);
    throw new Stop();
  }

  override finish(): never {
    throw new Stop();
  }
}

/** Reads and checks every row as `writeTable` would, and writes nothing. */
export async function previewWrite(
  location: string | URL,
  source: FileOptions,
  options: WriteTableOptions<AnyVersion> = {},
): Promise<WritePreview> {
  const root = resolveTable(location, options);
  return runCall(root, options, async () => {
    const context = { ...runtimeOf(options).sourceHost(options.storage), signal: options.signal };
    const { FileSource } = await import("../engine/sources/file-source.js");
    const listed = await new FileSource(source, context).files();
    let started: { run: PreviewRun; rows: RowSource; creates: boolean; notes: readonly string[] } | undefined;
    const start: StartRun = ({ rows, creates, choices }, ...given) =>
      (started = { run: new PreviewRun(...given), rows, creates, notes: choices?.notes ?? [] }).run;
    const [place, settings] = await placeOf(root, options);
    const error = await writeAndExplain(place, source, settings, start).then(
      () => undefined,
      (thrown: unknown) => {
        if (thrown instanceof Stop) return undefined;
        if (thrown instanceof InputError) return thrown;
        throw thrown;
      },
    );
    if (error && place !== root)
      Object.assign(error, { table: root, message: error.message.replace(place, () => root) });
    const selected = started?.rows.outcome?.loadedFiles;
    const names = selected && new Set(selected);
    return {
      creates: started?.creates,
      schema: started?.run.schema.map(({ name, type, required }) => ({ name, type: formatType(type), required })),
      files: listed
        .filter(({ name }) => names?.has(name) ?? true)
        .map(({ name, info }) => ({ name, bytes: info?.size })),
      rowsInserted: started?.run.rows ?? 0,
      rowsRejected: started?.rows.badRows?.count ?? 0,
      notes: started?.notes ?? [],
      error,
    };
  });
}

/** Asking a catalog where a new table would go can create it. So such a table is previewed at an unused local path. */
async function placeOf(
  root: string,
  options: WriteTableOptions<AnyVersion>,
): Promise<[string, WriteTableOptions<AnyVersion>]> {
  if (options.catalog === undefined) return [root, options];
  const [{ format }] = await catalogFor(root, options);
  const found = await findInCatalog(root, options).catch(ignoreMissingTable);
  if (found) return [root, options];
  return [runtimeOf(options).engine.scratch.newPath(), { ...options, catalog: undefined, format }];
}
