// The entry points for splices (engine/splice/), which copy column chunks as bytes instead of decoding their values.
// Each function leaves the files that would not gain from this to its caller, who rewrites them in full.
import type { Session } from "../../engine/duckdb/engine.js";
import { FILE, POSITION, selectedRows } from "../../engine/read/file-rows.js";
import type { FileMatch } from "../../engine/read/live-rows.js";
import type { SpliceInput } from "../../engine/splice/plan.js";
import type { Splice } from "../../engine/splice/splice.js";
import { sqlNames } from "../../engine/sql/sql-text.js";
import type { Destination } from "../../engine/write/written-file.js";
import { sizeOf, type DataFile, type NewFile } from "../../model/table/data-file.js";
import type { Field } from "../../model/types/types.js";
import { pushAll } from "../../util/collections.js";
import { feedRows } from "./change-feed.js";
import type { StatementRun } from "./statement-run.js";

/** A smaller file is rewritten in about the time that planning a splice takes. */
const isLarge = ({ size }: DataFile): boolean => size >= 2 * 2 ** 20;

const splicing = () => import("../../engine/splice/splice.js");

/** As `spliceEach`. */
export async function planSplice(
  run: StatementRun,
  session: Session,
  inputs: readonly SpliceInput[],
  set?: readonly Field[],
): Promise<Splice | undefined> {
  const large = inputs.filter(({ file }) => isLarge(file));
  if (large.length === 0) return undefined;
  const destination = run.destination(run.schemaWithRowIds);
  const splice = await (await splicing()).spliceEach(run.reader(session), large, destination, set);
  if (splice) run.options.onProgress?.({ phase: "writing", fraction: 0 });
  return splice;
}

/**
 * Gives the matched rows new values in their places, and returns the matches that it has left alone. `updatedRows` makes
 * a query for the new rows from one for the old, and keeps the `carried` columns.
 */
export async function updateInPlace(
  run: StatementRun,
  session: Session,
  matches: readonly FileMatch[],
  set: readonly Field[],
  updatedRows: (before: string, carried: readonly string[]) => string,
): Promise<readonly FileMatch[]> {
  if (run.settings.mergeOnRead) return matches;
  const inputs = matches.map(({ file, matched, deleted }) => ({ file, removed: deleted, updated: matched }));
  const splice = await planSplice(run, session, inputs, set);
  if (!splice) return matches;

  const [own, schema] = [matches.filter(({ file }) => splice.files.includes(file)), run.schemaWithRowIds];
  const selections = own.map(({ file, matched }) => ({ file, mask: matched, except: false }));
  const before = await selectedRows(run.reader(session), selections, schema);
  const needsAll = splice.encodesRows || run.settings.changeFeed !== undefined;
  const names = sqlNames(schema).filter((_, index) => needsAll || splice.changed.includes(schema[index]!));
  const after = updatedRows(before, [FILE, POSITION]);
  const { from } = await run.keep(session, `SELECT ${[...names, FILE, POSITION].join(", ")} FROM (${after})`);
  const newValues = { from, files: own.map(({ file }) => file) };
  if (!(await splice.hasRoomFor(newValues))) return matches;

  pushAll(run.added, await splice.write(newValues));
  pushAll(run.removed, newValues.files);
  await feedRows(run, session, () => Promise.resolve({ update_preimage: before, update_postimage: `FROM ${from}` }));
  return matches.filter((match) => !own.includes(match));
}

/** Compacts files of one partition, in no order. Undefined if they must be rewritten in full. */
export async function compactBySplice(
  run: StatementRun,
  files: readonly DataFile[],
  destination: Destination,
): Promise<NewFile[] | undefined> {
  if (2 * sizeOf(files.filter(isLarge)) < sizeOf(files)) return undefined;
  // A session of its own, so that a full rewrite does not start with these files leased.
  return run.withSession(async (session) => {
    const splice = await (await splicing()).spliceTogether(run.reader(session), files, destination);
    if (splice) run.options.onProgress?.({ phase: "writing", fraction: 0 });
    return splice?.write();
  });
}
