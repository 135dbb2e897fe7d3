// Works out what earlier conversions have already read, so that the next one reads only what is new.
//
// A conversion reads two things of each file: its deletes, and its footer. The deletes are the same if no commit has
// touched the file since. Only the layout of a footer's columns matters, so the mirror records one sample file for each
// layout. While all the samples are live, they stand in for every file that the mirror has.

import { createHash } from "node:crypto";
import type { TableFormat } from "../../../formats/format.js";
import type { FileSchema } from "../../../formats/mirror.js";
import type { TableSnapshot } from "../../../formats/snapshot.js";
import { byLocation, type DataFile } from "../../../model/table/data-file.js";
import { ALL_ROWS } from "../../../model/table/predicate.js";
import { commitsSinceShown } from "../../locate/mirror-staleness.js";

const SAMPLES = "varve.mirror.sample-files";
const MAX_SAMPLES = 100;

export interface KnownFiles {
  /** The locations of the mirror's files. */
  readonly mirrored: ReadonlySet<string>;
  /** The owner's files that the mirror has with the same deletes, by location. */
  readonly unchanged: ReadonlyMap<string, DataFile>;
  readonly samples: ReadonlySet<string>;
}

export const NOTHING_KNOWN: KnownFiles = { mirrored: new Set(), unchanged: new Map(), samples: new Set() };

/** Nothing is known after a change of configuration, a gap in the owner's history, or a foreign write to the mirror. */
export async function knownFiles(
  [ownerFormat, owner]: readonly [TableFormat, TableSnapshot],
  [mirrorFormat, head]: readonly [TableFormat, TableSnapshot],
): Promise<KnownFiles> {
  const commits = await commitsSinceShown(ownerFormat, head, owner, { files: true });
  if (!commits || commits.some((it) => it.changesConfiguration || it.restores)) return NOTHING_KNOWN;
  if (!(await isLastWrittenByVarve(mirrorFormat))) return NOTHING_KNOWN;
  const mirrored = new Set((await head.files(ALL_ROWS)).files.map(({ location }) => location));
  const added = new Set(commits.flatMap((commit) => commit.added.map(({ location }) => location)));
  const changing = commits.filter((commit) => !commit.onlyAdds);
  const unchanged = (await owner.files(ALL_ROWS)).files.filter(
    (file) => mirrored.has(file.location) && !added.has(file.location) && !changing.some((it) => it.touches(file)),
  );
  const samples = new Set(head.configuration.properties[SAMPLES]?.split(","));
  return { mirrored, unchanged: byLocation(unchanged), samples };
}

async function isLastWrittenByVarve(mirror: TableFormat): Promise<boolean> {
  for await (const { engine } of mirror.history()) return /^varve\//i.test(engine ?? "");
  return false;
}

/** Those of the live `files` whose footers must be read. The largest come first, as they are likely to last as samples. */
export function footersToRead({ mirrored, samples }: KnownFiles, files: readonly DataFile[]): DataFile[] {
  const sampled = samples.size > 0 ? files.filter((file) => samples.has(digestOf(file))) : [];
  const isCovered = sampled.length > 0 && sampled.length === samples.size;
  const unread = isCovered ? [...sampled, ...files.filter(({ location }) => !mirrored.has(location))] : files;
  return unread.toSorted((a, b) => b.size - a.size);
}

/** The mirror's property that names a file of each shape. */
export function samplesOf(shapes: readonly FileSchema[]): Record<string, string> {
  return { [SAMPLES]: shapes.length > MAX_SAMPLES ? "" : shapes.map(({ file }) => digestOf(file)).join() };
}

function digestOf({ location }: DataFile): string {
  return createHash("sha256").update(location).digest("hex").slice(0, 16);
}
