import { fromUtf8 } from "../../model/bytes.js";
import { compareStrings } from "../../model/values.js";
import { warning, type AuditOptions, type Finding } from "../audit.js";
import { parseJson } from "../json.js";
import { isCount, isObject, member } from "./actions.js";
import { readLogFile } from "./log-file.js";
import { commitLocation, lastCheckpointLocation, type Listing, type Log } from "./log.js";

/** What a version checksum is held against. */
export interface Totals {
  readonly files: number;
  readonly bytes: number;
  readonly tableId: string | undefined;
}

export function checksumLocation(log: Log, version: number): string {
  return commitLocation(log, version).replace(/json$/, "crc");
}

export async function checksumVersions(log: Log): Promise<Set<number>> {
  const names = await log.store.list(log.folder);
  return new Set(names.filter((name) => /^\d{20}\.crc$/.test(name)).map((name) => parseInt(name)));
}

export async function checksumFault(
  log: Log,
  location: string,
  totals: Totals,
): Promise<{ message: string; unreadable?: boolean } | undefined> {
  const checksum = objectIn(await readLogFile(log, location), location);
  if (!checksum) return { message: `The checksum ${location} is not a JSON object.`, unreadable: true };
  const wrong = (
    [
      ["numFiles", checksum.numFiles, totals.files],
      ["tableSizeBytes", checksum.tableSizeBytes, totals.bytes],
      ["the table id", member(checksum.metadata, "id"), totals.tableId],
    ] as const
  ).find(([, recorded, found]) => typeof recorded === typeof found && recorded !== found);
  if (!wrong) return undefined;
  const [name, recorded, found] = wrong;
  return { message: `The checksum ${location} has ${name} ${String(recorded)}, but the log comes to ${found}.` };
}

/** `_last_checkpoint` is only a hint, so its faults are warnings. */
export async function hintFindings(
  log: Log,
  md5: AuditOptions["md5"],
): Promise<{ version?: number; against(listing: Listing): Finding[] }> {
  const location = lastCheckpointLocation(log);
  const bytes = await log.store.read(location);
  if (!bytes) return { against: () => [] };
  const fault = (text: string): Finding[] => [
    warning(location, `${location} ${text}.`, "Varve does not need it, but other engines may trip on it: delete it."),
  ];
  const { checksum, ...hint } = objectIn(bytes, location) ?? {};
  const { version } = hint;
  if (!isCount(version)) return { against: () => fault("is not a JSON object with a version") };
  if (typeof checksum === "string" && checksum !== md5(canonical(hint))) {
    return { against: () => fault("does not match its own checksum") };
  }
  const against = ({ checkpoints }: Listing): Finding[] =>
    checkpoints.some((it) => it.version >= version)
      ? []
      : fault(`names a checkpoint of version ${version}, which is missing or lacks a part`);
  return { version, against };
}

function objectIn(bytes: Uint8Array, location: string): Record<string, unknown> | undefined {
  try {
    const json = parseJson(fromUtf8(bytes), location);
    return isObject(json) ? json : undefined;
  } catch {
    return undefined;
  }
}

/** What the protocol's JSON checksum is taken of: every leaf with its path, in order. */
function canonical(json: object): string {
  const escape = (character: string): string => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  const quote = (text: string): string => `"${encodeURIComponent(text).replace(/[!'()*]/g, escape)}"`;
  const leaves = (value: unknown, path: readonly string[]): [string, string][] =>
    typeof value === "object" && value !== null
      ? Object.entries(value).flatMap(([key, item]) => leaves(item, [...path, Array.isArray(value) ? key : quote(key)]))
      : [[path.join("+"), typeof value === "string" ? quote(value) : String(value)]];
  const pairs = leaves(json, []).sort(([a], [b]) => compareStrings(a, b));
  return pairs.map((pair) => pair.join("=")).join();
}
