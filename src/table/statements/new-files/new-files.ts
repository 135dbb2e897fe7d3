import type { NewFilesSource } from "../../../engine/sources/new-files-source.js";
import type { SourceFile } from "../../../engine/sources/file/source-files.js";
import type { RowSource } from "../../../engine/sources/source.js";
import { fileIdentities, linkTarget } from "../../../storage/file-identity.js";
import type { FileInfo, Store } from "../../../storage/store.js";
import { firstFew, InputError } from "../../../util/errors.js";
import { mapInParallel } from "../../../util/parallel.js";
import { warnOf } from "../../../util/events/warnings.js";
import type { StatementRun } from "../../run/statement-run.js";
import { LoadRecord } from "./load-record.js";
import { entryOf } from "./record-part.js";

/** What `onlyNew` adds to one run of a statement. */
export interface NewFiles {
  /** No file is new, so the statement must change nothing. */
  readonly isEmpty: boolean;
  /** Call it when the rows have been read, just before the run finishes. */
  remember(): Promise<void>;
}

/** Not by `instanceof`, which would load the readers of files for every write. */
function isOnlyNew(source: RowSource): source is NewFilesSource {
  return "reloads" in source;
}

/** Narrows the source to the files that the table has not loaded. Undefined for a source without `onlyNew`. */
export async function selectNewFiles(run: StatementRun, source: RowSource): Promise<NewFiles | undefined> {
  if (!isOnlyNew(source)) return undefined;
  const { context, transaction, options } = run;
  const [files, record] = [await source.files(), await LoadRecord.read(context, transaction, source.record)];
  const identities = new Map<Store, ReturnType<typeof fileIdentities>>();
  const found = new Map<string, { file: SourceFile; entry: Buffer }>();
  const changed: string[] = [];
  for (const file of files) {
    options.signal?.throwIfAborted();
    const store = file.store!;
    const identify = identities.get(store) ?? identities.set(store, fileIdentities(store)).get(store)!;
    let identity = await identify(file.location);
    let entry = entryOf(identity, file.info!);
    let status = record.statusOf(entry);
    // A new name may be a link to a loaded file. Only such names are resolved, since most of a folder is usually known.
    if (status === "new") {
      identity = await linkTarget(store, identity);
      entry = entryOf(identity, file.info!);
      status = record.statusOf(entry);
    }
    if (status === "changed" && !source.reloads) changed.push(file.name);
    // An empty file is about to be written. If it were remembered now, its rows would never be loaded.
    else if ((status === "new" || source.reloads) && file.info!.size > 0 && !found.has(identity))
      found.set(identity, { file, entry });
  }
  const chosen = Array.from(found.values(), ({ file }) => file);
  if (changed.length > 0 && source.outcome?.changedFiles.length !== changed.length) {
    const error = new InputError(describeChanged(changed), { file: changed[0] });
    warnOf(context.emit, "LOADED_FILE_CHANGED", context.format.root)(error);
  }
  await source.select(chosen, changed);
  return {
    isEmpty: chosen.length === 0,
    async remember() {
      await mapInParallel(chosen, checkUnchanged);
      await record.add(Array.from(found.values(), ({ entry }) => entry));
    },
  };
}

/** A sentence for the user about a result's `changedFiles`. */
export function describeChanged(names: readonly string[]): string {
  return `Changed after loading, and not loaded again: ${firstFew(names)}.`;
}

/** A file that is still being written would be remembered with only some of its rows. */
async function checkUnchanged({ name, location, store, info }: SourceFile): Promise<void> {
  const now = await store!.stat(location);
  const stateOf = (state: FileInfo): Buffer => entryOf(location, state);
  // A file that has gone since it was read was loaded whole, or its rival loader has moved it away.
  if (!now || stateOf(now).equals(stateOf(info!))) return;
  throw new InputError(
    `${name} changed while it was loaded, so nothing was. Write a file under a name that starts with . or _, and ` +
      "rename it when it is whole.",
    { file: name },
  );
}
