import { ALL_ROWS } from "../../model/table/predicate.js";
import { fileIdentities, linkTarget } from "../../storage/file-identity.js";
import { InputError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { mapInParallel } from "../../util/parallel.js";
import { commitWork } from "../run/commit-work.js";
import { StatementRun } from "../run/statement-run.js";
import type { TableContext } from "../shared/context.js";
import { COMMIT_KEYS, type CommitOptions, type WriteResult } from "../shared/options.js";
import type { AnyVersion } from "../shared/version.js";
import { findFiles, rulesOf } from "./find-files.js";
import { byColumns, readFooters, readInt96, type ForeignFile } from "./footers.js";
import { hasFieldIds } from "./match-fields.js";
import { recordFiles } from "./record-files.js";
import { checkReadable } from "./stored-types.js";

/** The options of `addFiles`. It takes no `isolation`, because its commit is always serializable. */
export interface AddFilesOptions extends Omit<CommitOptions<AnyVersion>, "isolation"> {
  /** A pattern that selects which files of a folder to add, as it does in a load. */
  readonly glob?: string;
}

/** Adds Parquet files to a table that exists, where they are. */
export async function addFiles(
  context: TableContext,
  paths: string | readonly string[],
  options: AddFilesOptions,
): Promise<WriteResult> {
  checkKeys(options, ["glob", ...COMMIT_KEYS.filter((key) => key !== "isolation")], "addFiles");
  const named: unknown[] = [paths].flat();
  if (!named.every((path) => typeof path === "string"))
    throw new InputError("addFiles takes the path of a Parquet file or a folder, or a list of them.");
  const rules = await rulesOf(context);
  const inspect = async (): Promise<ForeignFile[]> => {
    const listed = await findFiles(context, named, options.glob);
    const files = await readFooters(context, listed, "If it is no data, leave it out with a glob.", options);
    for (const [file] of byColumns(files)) checkReadable(file!, rules);
    await readInt96(context, files, options);
    return files;
  };

  let files: readonly ForeignFile[] | undefined;
  // Only serializable isolation sees a rival that adds the same files.
  const { result } = await commitWork(context, { ...options, isolation: "serializable" }, async (transaction) => {
    const run = new StatementRun(context, transaction, "append", options);
    transaction.base.requireOwnFiles?.("Adding files");
    files ??= await inspect();
    await refuseDuplicates(context, (await transaction.files(ALL_ROWS)).files, files);
    if (byColumns(files).some(([file]) => !hasFieldIds(file!)))
      run.alter({ properties: rules.propertiesFor(run.state.configuration) });
    recordFiles(run, files, rules);
  });
  return result;
}

/** Links are resolved, so that a file is known however it was reached. */
async function refuseDuplicates(
  { store }: TableContext,
  live: readonly { readonly location: string }[],
  files: readonly ForeignFile[],
): Promise<void> {
  const inRealFolder = fileIdentities(store);
  const identify = async (location: string): Promise<string> => linkTarget(store, await inRealFolder(location));
  const taken = new Set(await mapInParallel(live, ({ location }) => identify(location)));
  for (const { name, location } of files) {
    const identity = await identify(location);
    if (taken.has(identity))
      throw new InputError(`${name} is in the table already, or is named twice. Its rows would be doubled.`, {
        file: name,
      });
    taken.add(identity);
  }
}
