import { stat } from "node:fs/promises";
import { unescape } from "node:querystring";
import { isHttps, joinLocation, parentOf, schemeOf, withoutSecrets } from "../../../storage/location.js";
import { resolveLocation } from "../../../storage/resolve-location.js";
import type { DataStore, FileInfo, FolderEntry } from "../../../storage/store.js";
import { InputError } from "../../../util/errors.js";
import { settleAll } from "../../../util/promises.js";
import { optionName } from "./file-options.js";
import { folderKeys, type FolderKey } from "./folder-keys.js";

/** A file that the user named, or that is in a folder that the user named. */
export interface SourceFile {
  /** The file's name in messages. It starts with the path that the user gave, and omits any secret in a URL. */
  readonly name: string;
  /** The absolute location, in the form that a store takes. An https URL keeps its query. */
  readonly location: string;
  /** The folder that the user named, as a location. Undefined for a file that was named itself. */
  readonly folder: string | undefined;
  /** `store` and `info` are undefined for an https URL or a pipe, which can only be read from start to end. */
  readonly store: DataStore | undefined;
  readonly info: FileInfo | undefined;
  readonly keys: readonly FolderKey[];
}

export interface Listing {
  /** Chooses among the files of a folder. With no slash it matches a file's name, and otherwise its path in the folder. */
  readonly glob?: string | undefined;
  readonly openStore: (location: string) => DataStore;
}

type Found = Omit<SourceFile, "keys">;

/**
 * Lists the files at these paths and URLs, in the order given. The files of a folder are sorted by path. A folder's
 * hidden, marker and empty files are left out, and so are files that are already listed, so a folder may give no files.
 */
export async function listSourceFiles(paths: readonly string[], { glob, openStore }: Listing): Promise<SourceFile[]> {
  const matches = await matcherOf(glob);
  const stores = new Map<string, DataStore>();
  const storeOf = (location: string): DataStore => {
    const bucket = /^[^/]*\/\/[^/]*/.exec(location)?.[0] ?? "";
    return stores.get(bucket) ?? stores.set(bucket, openStore(location)).get(bucket)!;
  };
  const lists = await settleAll(paths.map((path) => filesAt(path, storeOf, matches)));
  if (glob !== undefined && lists.every(([file]) => file && file.folder === undefined))
    throw new InputError(`There is no folder for ${optionName("glob")} to choose files from. Name one.`);
  const seen = new Set(lists.flatMap(([file]) => (file && file.folder === undefined ? file.location : [])));
  const files = lists.flat().filter(({ folder, location }) => !folder || (!seen.has(location) && seen.add(location)));
  const folders = files.map(({ location }) => foldersOf(location));
  const given = files.map(({ folder }, index) => (folder === undefined ? folders[index]! : foldersOf(`${folder}/`)));
  const keys = folderKeys(folders, given);
  return files.map((file, index) => ({ ...file, keys: keys[index]! }));
}

async function matcherOf(glob: string | undefined): Promise<(path: string) => boolean> {
  if (glob === undefined) return () => true;
  const matches = (await import("picomatch/posix.js")).default(glob, { dot: true });
  return (path) => matches(glob.includes("/") ? path : path.slice(path.lastIndexOf("/") + 1));
}

async function filesAt(
  path: string,
  storeOf: (location: string) => DataStore,
  matches: (path: string) => boolean,
): Promise<Found[]> {
  const stream = { name: path, location: path, folder: undefined, store: undefined, info: undefined };
  if (isHttps(path)) {
    if (!URL.canParse(path)) throw new InputError(`${withoutSecrets(path)} is not a valid URL.`);
    return [{ ...stream, name: withoutSecrets(path) }];
  }
  const location = resolveLocation(path);
  const store = storeOf(location);
  // A bucket's root is not an object, and `stat` on it would fail.
  const info = /^[^/]*\/\/[^/]*$/.test(location) ? undefined : await store.stat(location);
  if (info) return [{ name: path, location, folder: undefined, store, info }];
  const stats = schemeOf(location) === undefined ? await stat(location).catch(() => undefined) : undefined;
  if (stats && !stats.isDirectory()) return [{ ...stream, location }];
  const entries = await store.entries(location);
  if (!stats && entries.length === 0) {
    const advice = /[*?[{]/.test(path)
      ? ` A path is never a pattern: name the folder, and set ${optionName("glob")}.`
      : "";
    throw new InputError(`There is no file ${path}.${advice}`, { file: path });
  }
  const top = { store, folder: location, name: path.replace(/\/+$/, ""), matches };
  const real = (await store.realLocation(location)) ?? location;
  const found = await filesIn(top, "", entries, [real]);
  // A link such as `latest` must not cause the same file to be loaded twice. If a file is reached both directly and
  // through a link, the direct path is kept.
  const isOwn = (it: ResolvedFile): boolean => it.real === real + it.file.location.slice(location.length);
  const byPath = (a: ResolvedFile, b: ResolvedFile): number => (a.file.location < b.file.location ? -1 : 1);
  const chosen = new Map<string, ResolvedFile>();
  for (const it of found.sort(byPath)) if (isOwn(it) || !chosen.has(it.real)) chosen.set(it.real, it);
  return [...chosen.values()].sort(byPath).map(({ file }) => file);
}

/** A file, and its location with every link resolved. */
interface ResolvedFile {
  readonly file: Found;
  readonly real: string;
}

interface TopFolder {
  readonly store: DataStore;
  readonly folder: string;
  readonly name: string;
  readonly matches: (path: string) => boolean;
}

/**
 * Lists the files below one folder. `prefix` is the folder's path within the top folder. `ancestors` has the real
 * locations of its ancestors and of the folder itself, which is how a cycle of links is detected.
 */
async function filesIn(
  top: TopFolder,
  prefix: string,
  entries: readonly FolderEntry[],
  ancestors: readonly string[],
): Promise<ResolvedFile[]> {
  const { store, folder } = top;
  const isTable = ({ name }: FolderEntry): boolean =>
    name === "_delta_log" || (/(^|\/)metadata\/$/.test(prefix) && name.endsWith(".metadata.json"));
  if (entries.some(isTable)) {
    const table = `${top.name}/${prefix}`.replace(/(\/metadata)?\/$/, "");
    throw new InputError(
      `${table} is a table, whose files may hold rows that were deleted. Open it as a table, or name the files one by one.`,
    );
  }
  refuseSparkStream(`${top.name}/${prefix}`.slice(0, -1), entries);
  const visit = async ({ name, kind, info: listed }: FolderEntry): Promise<ResolvedFile[]> => {
    const path = prefix + name;
    const location = joinLocation(folder, path);
    const real = kind === "other" ? await store.realLocation(location) : joinLocation(ancestors.at(-1)!, name);
    if (real === undefined && top.matches(path)) throw new InputError(`The link ${top.name}/${path} leads nowhere.`);
    if (real === undefined || ancestors.includes(real) || (kind === "file" && !top.matches(path))) return [];
    const info = kind === "folder" ? undefined : (listed ?? (await store.stat(location)));
    if (!info)
      return kind === "file" ? [] : filesIn(top, `${path}/`, await store.entries(location), [...ancestors, real]);
    const file = { name: `${top.name}/${path}`, location, folder, store, info };
    return info.size > 0 && top.matches(path) ? [{ file, real }] : [];
  };
  return (await settleAll(entries.filter((entry) => !isHidden(entry)).map(visit))).flat();
}

/** What Hadoop, Spark, Windows and Office leave beside the data. A partition column may start with an underscore. */
function isHidden({ name, kind }: FolderEntry): boolean {
  if (name.startsWith("_")) return kind === "file" || !name.includes("=");
  return /^(\.|~\$|thumbs\.db$|desktop\.ini$)|(\._copying_|_\$folder\$)$/i.test(name);
}

/** The names of the folders that a file is in, outermost first. */
function foldersOf(location: string): string[] {
  if (!isHttps(location)) return parentOf(location).split("/");
  return parentOf(new URL(location).pathname)
    .split("/")
    .map((name) => unescape(name));
}

/** Refuses a folder that a Spark stream wrote, since Varve does not read the stream's log. */
export function refuseSparkStream(folder: string, entries: readonly FolderEntry[]): void {
  if (!entries.some(({ name }) => name === "_spark_metadata")) return;
  throw new InputError(
    `${folder} was written by a Spark stream, and only its _spark_metadata says which files count. The others ` +
      "are left by failed tasks, and would double rows. Have Spark copy the rows, or delete those files and that log.",
  );
}
