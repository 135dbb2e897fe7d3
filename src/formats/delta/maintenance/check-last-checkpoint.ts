import { fromUtf8 } from "../../../util/bytes.js";
import { compareStrings } from "../../../model/types/values.js";
import { warning, type MetadataCheckOptions, type Finding } from "../../check.js";
import { parseJson } from "../../codecs/json.js";
import { isCount, isObject } from "../log/actions.js";
import { lastCheckpointLocation, type Listing, type Log } from "../log/log.js";

/**
 * The faults of `_last_checkpoint`, other than being ahead of the log. No reader needs that file, so they are warnings.
 */
export async function hintWarnings(
  log: Log,
  listing: Listing,
  version: number | undefined,
  md5: MetadataCheckOptions["md5"],
): Promise<Finding[]> {
  const location = lastCheckpointLocation(log);
  const bytes = await log.store.read(location);
  if (!bytes) return [];
  const fault = (text: string): Finding[] => [
    warning(location, `${location} ${text}.`, "Varve does not need it, but other engines may trip on it: delete it."),
  ];
  const { checksum, ...hint } = objectIn(bytes, location) ?? {};
  if (!isCount(hint.version)) return fault("is not a JSON object with a version");
  if (typeof checksum === "string" && checksum !== md5(canonical(hint)))
    return fault("does not match its own checksum");
  if (version === undefined || listing.checkpoints.some((it) => it.version >= version)) return [];
  return fault(`names a checkpoint of version ${version}, which is missing or lacks a part`);
}

function objectIn(bytes: Uint8Array, location: string): Record<string, unknown> | undefined {
  try {
    const json = parseJson(fromUtf8(bytes), location);
    return isObject(json) ? json : undefined;
  } catch {
    return undefined;
  }
}

/** The canonical form that the protocol's "JSON checksum" is computed from: every leaf with its path, sorted. */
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
