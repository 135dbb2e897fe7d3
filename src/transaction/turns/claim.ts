// What a ticket asks other writers not to do. It is a cautious summary of the rules in conflicts.ts: a wrong answer
// either makes a writer wait in vain or costs the holder one more run.

import type { Change } from "../../model/table/change.js";
import type { Isolation } from "../../model/table/configuration.js";
import { ALL_ROWS, OPAQUE, type Predicate } from "../../model/table/predicate.js";
import { fileMayMatch } from "../../model/table/pruning.js";
import { fieldsById } from "../../model/types/schema.js";
import type { Field, Schema } from "../../model/types/types.js";
import { isUint8Array } from "../../util/built-ins.js";
import { fromHex, toHex } from "../../util/bytes.js";
import type { Transaction } from "../transaction.js";

/** The claim `any` conflicts with every commit. It is for a write that keeps losing the race for the next version. */
export type Claim = "any" | ReadClaim;

export interface ReadClaim {
  readonly branch: string;
  readonly isolation: Isolation;
  readonly appIds: readonly string[];
  /** The owner loses to any commit that moves a high-water mark. */
  readonly needsMarks?: true;
  /** The rows that the owner read, as `encode` writes a predicate. */
  readonly rows: string;
}

/** A longer filter is replaced by one that matches every row. */
const MAX_FILTER_LENGTH = 32_768;

export function claimOf({ reads, changesConfiguration }: Transaction, change: Change, branch: string): ReadClaim {
  // A compaction reads no rows. It loses to changes of its files, whose names change with every such loss.
  if (change.operation === "optimize") return { branch, isolation: "snapshot", appIds: [], rows: encode(ALL_ROWS) };
  const rows = encode({ op: "or", terms: reads.filters });
  return {
    branch,
    isolation: changesConfiguration ? "serializable" : change.isolation,
    appIds: [...reads.appIds],
    ...((changesConfiguration || change.highWaterMarks) && { needsMarks: true }),
    rows: rows.length > MAX_FILTER_LENGTH ? encode(ALL_ROWS) : rows,
  };
}

/** Whether committing the change may make the claim's owner lose. A malformed claim holds nobody back. */
export function defeats(transaction: Transaction, change: Change, branch: string, claim: Claim): boolean {
  if (claim === "any" || transaction.changesConfiguration) return true;
  try {
    if (change.appVersions.some(({ appId }) => claim.appIds.includes(appId))) return true;
    if (claim.needsMarks && change.highWaterMarks) return true;
    if (claim.branch !== branch) return false;
    const allowsNewRows = claim.isolation === "snapshot" || (claim.isolation === "write-serializable" && change.blind);
    const files = [...change.removed, ...change.withDeletes.map(({ file }) => file)];
    const rows = decode(claim.rows, transaction.state.configuration.schema);
    return files.concat(allowsNewRows ? [] : change.added).some((file) => fileMayMatch(rows, file));
  } catch {
    return false;
  }
}

/** JSON with each column as its id, and each value that JSON lacks as an object that names its type. */
function encode(predicate: Predicate): string {
  return JSON.stringify(predicate, function (this: Record<string, unknown>, key, converted: unknown) {
    // A `Buffer` has been through its own `toJSON` by now.
    const value = this[key];
    if (key === "field") return (value as Field).id;
    if (typeof value === "bigint") return { bigint: String(value) };
    if (typeof value === "number" && !Number.isFinite(value)) return { number: String(value) };
    return isUint8Array(value) ? { bytes: toHex(value) } : converted;
  });
}

function decode(text: string, schema: Schema): Predicate {
  const fields = fieldsById(schema);
  return JSON.parse(text, (_, value: unknown) => {
    if (typeof value !== "object" || value === null) return value;
    if ("bigint" in value) return BigInt(value.bigint as string);
    if ("number" in value) return Number(value.number);
    if ("bytes" in value) return fromHex(value.bytes as string);
    if (!("field" in value)) return value;
    const field = fields.get(value.field as number)?.field;
    return field ? { ...value, field } : OPAQUE;
  }) as Predicate;
}
