import type { FormatName } from "../../formats/format.js";
import { cannotFollow, MIRROR_FOLDER, type MirrorFormat } from "../../formats/mirror.js";
import { PROVIDERS } from "../../formats/providers.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import {
  CommitUnknownError,
  ConflictError,
  ignoreMissingTable,
  InputError,
  messageOf,
  UnsupportedError,
} from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { joinLocation, schemeOf } from "../../storage/location.js";
import { Retries } from "../../transaction/retries.js";
import type { TableContext } from "../shared/context.js";
import { checkFormatName } from "../locate/locate.js";
import { liveFiles } from "../run/live-files.js";
import { areSame, difference } from "./mirror/difference.js";
import { isAt, isSameOwner, OWNER, positionOf, unnumberedSnapshot } from "../due/mirror-position.js";
import { assertMayChangeFiles } from "../locate/read-only-mirror.js";
import { footersToRead, knownFiles, NOTHING_KNOWN, samplesOf } from "./mirror/known-files.js";
import { readOwnerFiles } from "./mirror/stored-columns.js";
import { WORK_KEYS, type WorkOptions } from "../shared/options.js";
import { CommitEvents } from "../../transaction/commit-events.js";

/** The options of `convert`. */
export interface ConvertOptions extends WorkOptions {
  /** The format of the mirror. It must differ from the table's own. */
  readonly to: FormatName;
}

/** The mirror, and what this conversion changed in it. */
export interface ConvertResult {
  /** The mirror's folder. */
  readonly location: string;
  readonly format: FormatName;
  /** False when the mirror was up to date. */
  readonly committed: boolean;
  /** The mirror's own version. */
  readonly version: number;
  /** The version of the table that the mirror now shows. */
  readonly ownerVersion: number;
  readonly filesAdded: number;
  readonly filesRemoved: number;
  /** The number of files that the mirror already had, and that now have more deleted rows. */
  readonly filesMasked: number;
  /** How the mirror's definition differs from the table's. None of these differences changes a row. */
  readonly notes: readonly string[];
  /** Code that opens the mirror. */
  readonly open: { readonly varve: string; readonly spark: string; readonly python: string };
}

/** Brings the table's mirror in the other format up to the table's newest version, creating the mirror if needed. */
export async function convert(context: TableContext, options: ConvertOptions): Promise<ConvertResult> {
  checkKeys(options, ["to", ...WORK_KEYS], "convert");
  const { to, signal } = options;
  assertMayChangeFiles(context);
  if (context.format.needsCatalog) {
    throw new UnsupportedError(
      "A mirror finds its table by path, and this table can be read only through its catalog.",
    );
  }
  checkFormatName(to ?? "");
  if (to === context.format.name) throw new InputError(`The table is in the ${to} format already.`);
  const events = new CommitEvents(context, joinLocation(context.format.root, MIRROR_FOLDER));
  const retries = new Retries(context.environment, events);
  retries.configure(context.options.retry);
  for (;;) {
    signal?.throwIfAborted();
    retries.attempts++;
    const result = await convertOnce(context, options);
    if (result?.committed) events.committed("convert", { ...result, attempts: retries.attempts });
    if (result) return result;
    events.lost("convert", { rule: "contention" }, retries.attempts);
    if (!retries.mayRetry()) throw new ConflictError("Other conversions of this table kept committing first.");
    await retries.pause(signal);
  }
}

const NO_CHANGES = { filesAdded: 0, filesRemoved: 0, filesMasked: 0 };

/** Undefined if another conversion committed first. */
async function convertOnce(context: TableContext, options: ConvertOptions): Promise<ConvertResult | undefined> {
  const { to, signal, onProgress } = options;
  const { store, environment, emit } = context;
  const location = joinLocation(context.format.root, MIRROR_FOLDER);
  const format = (await PROVIDERS[to].factory()).at(location, context);
  const mirror = await PROVIDERS[to].mirror();
  // Load the mirror before its owner, so that a slow conversion can never move the mirror back to an older version.
  const head = await format.load().catch(ignoreMissingTable);
  const owner = await context.format.load();
  const properties = positionOf(context.format, owner);
  if (head && !head.configuration.properties[OWNER]) throw new InputError(`The table in ${location} is no mirror.`);
  if (head && !isSameOwner(head, properties)) throw cannotFollow("the table has been moved or replaced");

  const known = head ? await knownFiles([context.format, owner], [format, head]) : NOTHING_KNOWN;
  const bothSides = async (except?: typeof known.unchanged) =>
    [await liveFiles(context, owner, "A mirror", except), await liveFiles(context, head, "A mirror", except)] as const;
  const [owned, mirrored] = await bothSides(known.unchanged);
  const files = [...known.unchanged.values(), ...Array.from(owned.values(), ({ file }) => file)];
  const read = await readOwnerFiles(context, owner.configuration, footersToRead(known, files), options);
  const ownerFiles = { ...read, files };
  const configuration = mirror.translate(owner.configuration, ownerFiles, head?.configuration);
  const describe = ({ version }: TableSnapshot, committed: boolean, counts = NO_CHANGES): ConvertResult => ({
    ...{ location, format: to, committed, version, ownerVersion: owner.version, ...counts },
    ...{ notes: configuration.notes, open: howToOpen(to, mirror, location) },
  });
  if (head && isAt(head, properties) && areSame(owned, mirrored)) return describe(head, false);

  const keeps = !head || mirror.keepsFiles(head, configuration);
  const sides = keeps ? ([owned, mirrored] as const) : await bothSides();
  const { added, removed, withDeletes } = await difference(context, configuration, ...sides, keeps);
  const recorded = { ...properties, ...unnumberedSnapshot(owner), ...samplesOf(read.shapes) };
  const change = { id: environment.uuid(), configuration, properties: recorded, added, removed, withDeletes };
  onProgress?.({ phase: "committing" });
  signal?.throwIfAborted();
  const attempt = await mirror.publish({ format, store, environment, emit }, head, change);
  if (attempt.outcome === "lost") return undefined;
  const counts = { filesAdded: added.length, filesRemoved: removed.length, filesMasked: withDeletes.length };
  if (attempt.outcome === "committed") return describe(attempt.state, true, counts);
  throw new CommitUnknownError(change.id, messageOf(attempt.cause), { cause: attempt.cause });
}

function howToOpen(format: FormatName, mirror: MirrorFormat, location: string): ConvertResult["open"] {
  const path = JSON.stringify(location);
  const url = JSON.stringify(schemeOf(location) ? location : `file://${location}`);
  return {
    varve: `await openTable(${path})`,
    spark: `spark.read.format("${format}").load(${path})`,
    python: mirror.pythonToOpen(path, url),
  };
}
