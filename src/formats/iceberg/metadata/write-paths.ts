// Where a table's properties send its new files: `write.data.path`, `write.metadata.path` and the object-store layout.
//
// Invariant: other tables may keep files in the same folders, and nothing in a file says whose it is. So each file that
// Varve writes there has the table's mark in its name, and cleanup deletes no other file there.

import type { WriteSettings } from "../../../model/table/configuration.js";
import { isAbsolute, joinLocation, normalizeLocation, schemeOf } from "../../../storage/location.js";
import { toUtf8 } from "../../../util/bytes.js";
import { quoted, UnsupportedError } from "../../../util/errors.js";
import { murmur3 } from "../../../util/hashes.js";
import { tableMarkIn, type ExternalFiles } from "../../cleanup.js";
import { locationToRecord, type TablePaths } from "./paths.js";

type Properties = Readonly<Record<string, string>>;

export const METADATA_PATH = "write.metadata.path";
const USUAL_METADATA_FOLDER = "metadata/";

/** `relative` is empty or ends in a slash. It starts from `external`, or else from the table's folder. */
interface Folder {
  readonly external?: string;
  readonly relative: string;
}

export function dataPlacement(
  properties: Properties,
  paths: TablePaths,
): Pick<WriteSettings, "externalFolder" | "dataFolder" | "filePath"> {
  const { external, relative } = dataFolder(properties, paths);
  const mark = external === undefined ? "" : markOf(paths);
  const place = { externalFolder: external, dataFolder: relative };
  if (!isObjectStore(properties)) return { ...place, filePath: (folder, name) => folder + mark + name };

  const hasPartitions = isTrue(properties["write.object-storage.partitioned-paths"] ?? "true");
  // Outside the table's folder, the last two names of its location tell people whose files these are.
  const names = paths.recorded.replace(/^[a-z][a-z\d+.-]+:(\/\/[^/]*)?/i, "").split("/");
  const context = external === undefined ? [] : names.filter(Boolean).slice(-2);
  const filePath = (folder: string, name: string): string => {
    const path = (hasPartitions ? folder : "") + mark + name;
    return hasPartitions || context.length > 0 ? [hashOf(path), ...context, path].join("/") : `${hashOf(path)}-${path}`;
  };
  return { ...place, filePath };
}

/** The path to record for a new manifest, manifest list or metadata file. `start` stays at the start of its name. */
export function metadataPath(properties: Properties, paths: TablePaths, start: string, rest: string): string {
  const { external, relative } = folderOf(properties, METADATA_PATH, "metadata", paths);
  const name = start + (relative === USUAL_METADATA_FOLDER ? "" : markOf(paths)) + rest;
  return external === undefined ? paths.record(relative + name) : joinLocation(locationToRecord(external), name);
}

/** Where new manifests and metadata files go. */
export function metadataFolder(properties: Properties, paths: TablePaths): string {
  const { external, relative } = folderOf(properties, METADATA_PATH, "metadata", paths);
  return external ?? normalizeLocation(joinLocation(paths.root, relative));
}

/** Without a catalog, engines find a table's versions by listing the usual folder. */
export function checkUsualMetadataFolder(properties: Properties, paths: TablePaths): void {
  if (metadataFolder(properties, paths) === joinLocation(paths.root, "metadata")) return;
  throw new UnsupportedError(
    `${METADATA_PATH} is supported only in a catalog: other engines refuse to write to a table by its path if it has one.`,
  );
}

/** The files that Varve has written to folders which vacuum does not otherwise sweep. */
export function externalFiles(properties: Properties, paths: TablePaths): ExternalFiles | undefined {
  const usual = joinLocation(paths.root, "metadata");
  const folders = [() => dataFolder(properties, paths).external, () => metadataFolder(properties, paths)].flatMap(
    (find) => unlessRefused(find) ?? [],
  );
  const [mark, unusual] = [markOf(paths), [...new Set(folders)].filter((folder) => folder !== usual)];
  const isOwn = (name: string): boolean => tableMarkIn(name) === mark;
  return mark === "" || unusual.length === 0 ? undefined : { folders: unusual, isOwn };
}

/** Varve has written nothing to a folder that it refuses. */
function unlessRefused(find: () => string | undefined): string | undefined {
  try {
    return find();
  } catch (error) {
    if (error instanceof UnsupportedError) return undefined;
    throw error;
  }
}

/**
 * The mark that identifies the table in its files' names. A copy of a table can have the original's id, so the mark
 * depends on the location too.
 */
function markOf({ tableId, recorded }: TablePaths): string {
  const id = tableId?.replaceAll("-", "").toLowerCase() ?? "";
  return /^[\da-f]{32}$/.test(id) ? `t${id}${(murmur3(toUtf8(recorded)) >>> 0).toString(16).padStart(8, "0")}-` : "";
}

/** Twenty bits as four folders, in the layout of Iceberg's Java library: `0101/0110/1001/10110010`. */
function hashOf(path: string): string {
  const bits = (murmur3(toUtf8(path)) & 0xfffff).toString(2).padStart(20, "0");
  return bits.replace(/^(.{4})(.{4})(.{4})/, "$1/$2/$3/");
}

const isTrue = (text: string | undefined): boolean => text?.trim().toLowerCase() === "true";
const isObjectStore = (properties: Properties): boolean => isTrue(properties["write.object-storage.enabled"]);

function dataFolder(properties: Properties, paths: TablePaths): Folder {
  const older = [...(isObjectStore(properties) ? ["write.object-storage.path"] : []), "write.folder-storage.path"];
  const key = ["write.data.path", ...older].find((it) => properties[it] !== undefined);
  return folderOf(properties, key ?? "write.data.path", "data", paths);
}

function folderOf(properties: Properties, key: string, fallback: string, paths: TablePaths): Folder {
  const path = properties[key] ?? fallback;
  const relative = isAbsolute(path) ? paths.relativize(`${path}/.`) : path;
  const names = (relative ?? path).split("/").filter((name) => name !== "");
  const refuse = (why: string) => new UnsupportedError(`The ${key} ${quoted(path)} is not supported: ${why}.`);
  if (names.includes("..")) throw refuse('write it without ".."');
  if (relative !== undefined) return { relative: names.map((name) => (name === "." ? "" : `${name}/`)).join("") };
  const external = normalizeLocation(path);
  if ((schemeOf(external) === undefined) !== (schemeOf(paths.root) === undefined))
    throw refuse("it is on another kind of storage than the table");
  return { external, relative: "" };
}
