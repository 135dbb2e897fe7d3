import { createHash } from "node:crypto";
import { isFloating, isInteger } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { toTwosComplement } from "../../../../util/bytes.js";
import { crc32, murmur3Finish, murmur3Mix } from "../../../../util/hashes.js";
import { defineScript } from "../../../duckdb/script-function.js";
import { cast } from "../../../sql/sql-text.js";
import { unitsOf } from "../core/decimals.js";
import { literalInteger } from "../core/literals.js";
import { eachItem, memberAt, once, term, unlessNull, refuseTypes, type Term } from "../core/term.js";
import { joined, readDouble } from "../core/to-text.js";
import { BINARY, INT, isTemporal, LONG, STRING } from "../core/types.js";
import { entry, strict, typed, type Entries } from "./entry.js";

const u64 = (value: bigint): bigint => BigInt.asUintN(64, value);
const rotate64 = (value: bigint, bits: bigint): bigint => u64((value << bits) | (value >> (64n - bits)));

/** Spark's variant of MurmurHash3, which mixes each of the last bytes as a word of its own. */
function sparkMurmur(bytes: Buffer, seed: bigint): bigint {
  let hash = Number(seed);
  for (let at = 0; at < bytes.length;) {
    const size = at + 4 <= bytes.length ? 4 : 1;
    hash = murmur3Mix(hash, bytes.readIntLE(at, size));
    at += size;
  }
  return BigInt(murmur3Finish(hash, bytes.length));
}

const [P1, P2, P3, P4, P5] = [
  0x9e3779b185ebca87n,
  0xc2b2ae3d27d4eb4fn,
  0x165667b19e3779f9n,
  0x85ebca77c2b2ae63n,
  0x27d4eb2f165667c5n,
];

function xxhash64(bytes: Buffer, seed: bigint): bigint {
  const round = (lane: bigint, word: bigint): bigint => u64(rotate64(u64(lane + word * P2), 31n) * P1);
  let [at, hash] = [0, seed + P5];
  if (bytes.length >= 32) {
    let lanes = [seed + P1 + P2, seed + P2, seed, seed - P1];
    for (; at + 32 <= bytes.length; at += 32)
      lanes = lanes.map((lane, i) => round(lane, bytes.readBigUInt64LE(at + 8 * i)));
    hash = u64([1n, 7n, 12n, 18n].reduce((sum, bits, i) => sum + rotate64(lanes[i]!, bits), 0n));
    for (const lane of lanes) hash = u64((hash ^ round(0n, lane)) * P1 + P4);
  }
  hash = u64(hash + BigInt(bytes.length));
  for (; at + 8 <= bytes.length; at += 8)
    hash = u64(rotate64(hash ^ round(0n, bytes.readBigUInt64LE(at)), 27n) * P1 + P4);
  for (; at + 4 <= bytes.length; at += 4)
    hash = u64(rotate64(hash ^ u64(BigInt(bytes.readUInt32LE(at)) * P1), 23n) * P2 + P3);
  for (; at < bytes.length; at++) hash = u64(rotate64(hash ^ u64(BigInt(bytes[at]!) * P5), 11n) * P1);
  hash = u64((hash ^ (hash >> 33n)) * P2);
  hash = u64((hash ^ (hash >> 29n)) * P3);
  return BigInt.asIntN(64, hash ^ (hash >> 32n));
}

/** The bytes that Spark hashes, from a letter for the kind of value and its text. */
function bytesOf(leaf: string): Buffer {
  const [kind, text] = [leaf[0], leaf.slice(1)];
  if (kind === "b") return Buffer.from(text, "hex");
  // A wide decimal is hashed as the bytes of Java's BigInteger.
  if (kind === "n") return Buffer.from(toTwosComplement(BigInt(text)));
  const bytes = Buffer.alloc(kind === "i" || kind === "f" ? 4 : 8);
  if (kind === "i") bytes.writeInt32LE(Number(text));
  else if (kind === "l") bytes.writeBigInt64LE(BigInt(text));
  else if (kind === "f") bytes.writeFloatLE(text.includes("nan") ? NaN : readDouble(text) + 0);
  else bytes.writeDoubleLE(text.includes("nan") ? NaN : readDouble(text) + 0);
  return bytes;
}

/** SQL for the values that are hashed in turn, with spaces between them. Nulls are left out. */
function leaves({ sql, type }: Term, name: string): string {
  if (type.kind === "list")
    return joined(
      eachItem(sql, (item) => leaves({ sql: item, type: type.element.type }, name)),
      "' '",
    );
  if (type.kind === "struct")
    return once([sql], (x) =>
      allLeaves(
        type.fields.map((field, index) => ({ sql: memberAt(x, index), type: field.type })),
        name,
      ),
    );
  if (type.kind === "string" || type.kind === "binary") return `'b' || hex(${sql})`;
  if (type.kind === "decimal") return `'${type.precision > 18 ? "n" : "l"}' || ${unitsOf(sql)}`;
  if (type.kind === "long" || isFloating(type)) return `'${type.kind[0]}' || ${sql}`;
  if (type.kind === "date") return `'i' || (${sql} - DATE '1970-01-01')`;
  if (isTemporal(type)) return `'l' || epoch_us(${sql})`;
  return isInteger(type) || type.kind === "boolean" || type.kind === "void"
    ? `'i' || ${cast(sql, INT)}`
    : refuseTypes(name, type);
}

const allLeaves = (terms: readonly Term[], name: string): string =>
  `concat_ws(' ', ${terms.map((it) => leaves(it, name)).join(", ")})`;

const hashRow = defineScript((name, values) => {
  const step = name === "hash" ? sparkMurmur : xxhash64;
  return String(
    values!
      .split(" ")
      .filter(Boolean)
      .reduce((seed, leaf) => step(bytesOf(leaf), seed), 42n),
  );
});

const checksum = defineScript((hex) => String(crc32(Buffer.from(hex!, "hex"))));

const digest = defineScript((hex, bits) => createHash(`sha${bits}`).update(hex!, "hex").digest("hex"));

const sha2 = entry(2, 2, ([value, size], name) => {
  const bits = literalInteger(size, name, "length") || 256;
  if (![224, 256, 384, 512].includes(bits)) unsupported(`${name} of ${bits} bits`);
  const sql = (bytes: string): string =>
    bits === 256 ? `sha256(${bytes})` : unlessNull([bytes], digest(`hex(${bytes})`, `'${bits}'`));
  return typed([BINARY], STRING, sql).translate([value], name);
});

export const HASHES: Entries = {
  "hash xxhash64": entry(1, Infinity, (terms, name) =>
    term(hashRow(`'${name}'`, allLeaves(terms, name)), name === "hash" ? INT : LONG),
  ),
  md5: typed([BINARY], STRING, (bytes) => `md5(${bytes})`),
  "sha1 sha": typed([BINARY], STRING, (bytes) => `sha1(${bytes})`),
  sha2,
  crc32: strict([BINARY], LONG, (bytes) => checksum(`hex(${bytes})`)),
};
