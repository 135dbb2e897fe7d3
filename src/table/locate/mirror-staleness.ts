import type { Commit, FormatContext, TableFormat } from "../../formats/format.js";
import { MIRROR_FOLDER } from "../../formats/mirror.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import { InputError, VarveError } from "../../util/errors.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import { joinLocation } from "../../storage/location.js";
import { missingFiles } from "../read/missing-files.js";
import { findMirror, haveSameColumns, isAt, lagBehind, OWNER, positionOf, shownBy } from "../due/mirror-position.js";

/** A mirror that no longer shows its owner's newest version. */
export interface StaleMirror {
  readonly location: string;
  /**
   * How many of its data files are gone, or would be after a dry run's deletions. Absent if its metadata is corrupt.
   */
  readonly filesMissing?: number;
  /** Why it is stale, and what to do. */
  readonly message: string;
}

type Owner = FormatContext & { readonly format: TableFormat };

/** Describes the table's mirror, if it has one that is stale. The files in `toDelete` are counted as already deleted. */
export async function staleMirror(context: Owner, toDelete: Iterable<string> = []): Promise<StaleMirror | undefined> {
  const location = joinLocation(context.format.root, MIRROR_FOLDER);
  try {
    return await examine(context, location, toDelete);
  } catch (error) {
    // A damaged mirror is no reason for its owner's cleanup to fail.
    if (!(error instanceof VarveError)) throw error;
    const message = `The mirror ${location} cannot be read: ${error.message} Delete that folder, and convert again.`;
    return { location, message };
  }
}

/** The data files of the mirror's newest version, stale or not. It throws if there is a mirror that cannot be read. */
export async function mirroredFiles(context: Owner): Promise<string[]> {
  const mirror = await findMirror(context);
  const head = await mirror?.load();
  return head ? (await head.files(ALL_ROWS)).files.map((file) => file.location) : [];
}

async function examine(context: Owner, location: string, toDelete: Iterable<string>): Promise<StaleMirror | undefined> {
  const { format: owner, store } = context;
  const mirror = await findMirror(context);
  const head = await mirror?.load();
  if (!mirror || !head?.configuration.properties[OWNER]) return undefined;
  const lag = await lagBehind(owner, head);
  if (lag === undefined) return undefined;
  const files = (await head.files(ALL_ROWS)).files.map((file) => file.location);
  const gone = new Set([...toDelete, ...(await missingFiles(store, files))]);
  const filesMissing = files.filter((file) => gone.has(file)).length;
  const loss = filesMissing > 0 ? `, and cleanup takes ${filesMissing} of its data files, so it cannot be read` : "";
  return {
    location,
    filesMissing,
    message: `The mirror ${location} is stale: ${lag}${loss}. ${remedy(owner.root, mirror)}`,
  };
}

/** Whether the owner has only been compacted since the version that the mirror shows, so that the rows are the same. */
export async function isOnlyCompacted(owner: TableFormat, head: TableSnapshot): Promise<boolean> {
  const commits = await commitsSinceShown(owner, head, await owner.load(), { files: false });
  return commits?.every((commit) => !commit.changesRows && !commit.changesConfiguration) ?? false;
}

/** The owner's commits after the version that the mirror shows. Undefined if they are unknown, or the columns differ. */
export async function commitsSinceShown(
  owner: TableFormat,
  head: TableSnapshot,
  newest: TableSnapshot,
  options: { readonly files: boolean },
): Promise<Commit[] | undefined> {
  if (isAt(head, positionOf(owner, newest))) return [];
  const shown = await owner.load(shownBy(head)).catch((error: unknown) => {
    if (error instanceof InputError) return undefined;
    throw error;
  });
  if (!shown || !isAt(head, positionOf(owner, shown)) || !haveSameColumns(shown, newest)) return undefined;
  return owner.commitsBetween(shown, newest, options);
}

export function remedy(owner: string, mirror: TableFormat): string {
  return `Convert ${owner} to ${mirror.name} again to bring it up to date.`;
}
