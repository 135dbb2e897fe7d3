// Rewrites files by copying the column chunks that do not change, and encoding only the rest. docs/speed.md has the gain.
import { isDeepStrictEqual } from "node:util";
import { sizeOf, type DataFile, type NewFile } from "../../model/table/data-file.js";
import { readsAny, walkFields } from "../../model/types/schema.js";
import type { Field, Schema } from "../../model/types/types.js";
import { maxStagedBytes } from "../../storage/store.js";
import { hasSpatial } from "../js-parquet/parquet-schema.js";
import { openFiles } from "../parquet/local-files.js";
import { deletedRows } from "../read/deleted-rows.js";
import { FILES_PER_QUERY, type Reader } from "../read/file-rows.js";
import { storedColumns, tableOrder, type Destination } from "../write/written-file.js";
import { fitInGroups, type NewValues } from "./encode-groups.js";
import { columnShapes, emptyFooter, footerAt, isWrittenAlike } from "./file-shape.js";
import { alikeColumns, groupsOf, splitByWeight, isWorthSplicing, withSmallGroupsJoined } from "./plan.js";
import type { OldFile, PlannedGroup, SpliceInput } from "./plan.js";
import { writeSpliced, type SplicePlan } from "./write-spliced.js";

/** New files that are planned, and not yet written. */
export interface Splice {
  /** The files that they replace. The caller rewrites the others. */
  readonly files: readonly DataFile[];
  /** The columns that are encoded in a row group with updated rows. */
  readonly changed: Schema;
  /** Whether some row group is encoded whole, so that its updated rows need all their columns. */
  readonly encodesRows: boolean;
  /** False if the new values would make a row group too large, since a splice cannot split one. */
  hasRoomFor(newValues: NewValues): Promise<boolean>;
  write(newValues?: NewValues): Promise<NewFile[]>;
}

/**
 * Plans one new file for each input that is quicker to splice than to rewrite. `set` has the top-level columns that the
 * update changes.
 */
export async function spliceEach(
  reader: Reader,
  inputs: readonly SpliceInput[],
  destination: Destination,
  set: readonly Field[] = [],
): Promise<Splice | undefined> {
  const { settings, configuration } = destination;
  const keys = settings.sortOrder ?? [];
  if (readsAny(configuration.schema, keys, set)) return undefined;
  // A splice keeps the order of the rows, so it cannot sort a file that was not sorted before.
  const isInOrder = ({ sortedBy }: DataFile): boolean => keys.length === 0 || isDeepStrictEqual(sortedBy, keys);
  const usable = inputs.filter(({ file }) => isInOrder(file) && isPlain(file, destination));
  const usableFiles = usable.map(({ file }) => file);
  if (!canOpenAtOnce(reader, usableFiles)) return undefined;
  return plan(reader, usable, destination, set, (files) => files.filter(isWorthSplicing));
}

/** Plans the compaction of files of one partition, in no order. It takes all of them or none. */
export async function spliceTogether(
  reader: Reader,
  files: readonly DataFile[],
  destination: Destination,
): Promise<Splice | undefined> {
  const isOrdered = tableOrder(destination).terms(() => "").length > 0;
  if (isOrdered || !canOpenAtOnce(reader, files) || !files.every((file) => isPlain(file, destination)))
    return undefined;
  const masks = await deletedRows(reader, files);
  const inputs = files.map((file, index) => ({ file, removed: masks[index]! }));
  const splice = await plan(reader, inputs, destination, [], (planned) => {
    const groups = withSmallGroupsJoined(planned.flat());
    const { targetFileSize } = destination.settings;
    return isWorthSplicing(groups) ? splitByWeight(groups, ({ oldBytes }) => oldBytes, targetFileSize) : [];
  });
  return splice && { ...splice, files };
}

function canOpenAtOnce({ store }: Reader, files: readonly DataFile[]): boolean {
  return files.length <= FILES_PER_QUERY && sizeOf(files) <= maxStagedBytes(store);
}

/** Whether its rows are in Parquet, and would be written to the partition that the file has. */
function isPlain({ decode, spec }: DataFile, { configuration }: Destination): boolean {
  return decode === undefined && spec.id === configuration.spec.id;
}

/** `choose` is given the row groups of each input, and returns those of each new file. */
async function plan(
  reader: Reader,
  inputs: readonly SpliceInput[],
  destination: Destination,
  set: readonly Field[],
  choose: (inputs: PlannedGroup[][]) => PlannedGroup[][],
): Promise<Splice | undefined> {
  const { session, store, layout } = reader;
  const stored = storedColumns(destination.configuration);
  const files = inputs.map(({ file }) => file);
  // These types are written with more than DuckDB's own footer says, or by another writer.
  const isSpecial = [...walkFields(stored)].some(({ field: { type } }) => ["fixed", "variant"].includes(type.kind));
  if (files.length === 0 || isSpecial || hasSpatial(stored)) return undefined;

  // A copied row must store the id and the version that it has only inherited so far.
  const inherited = [layout.lineage?.rowId, layout.lineage?.version];
  const changed = stored.filter((field) => set.includes(field) || inherited.includes(field));
  const empty = await emptyFooter(session, destination);
  const wanted = columnShapes(empty, "");
  const olds: OldFile[] = [];
  for (const [index, open] of (await openFiles(session, store, files)).entries()) {
    const footer = await footerAt(open.path);
    const shapes = columnShapes(footer, open.location);
    const isAlike = isWrittenAlike(footer, empty, destination);
    const alike = alikeColumns(wanted, shapes).map((found, column) =>
      isAlike && !inherited.includes(stored[column]) ? found : -1,
    );
    olds.push({ ...inputs[index]!, open, footer, shapes, alike });
  }
  const columns = new Set(changed.map((field) => stored.indexOf(field)));
  const outputs = choose(olds.map((old) => groupsOf(old, columns)));
  if (outputs.length === 0) return undefined;
  const splicePlan: SplicePlan = { empty, changed, outputs };
  return {
    files: [...new Set(outputs.flat().flatMap(({ ranges }) => ranges.map(({ from }) => from.file)))],
    changed,
    encodesRows: outputs.flat().some(({ encodes }) => encodes === "all"),
    hasRoomFor: (newValues) => fitInGroups(session, newValues, destination.configuration.schema, changed),
    write: (newValues) => writeSpliced(reader, destination, splicePlan, newValues),
  };
}
