import { BIGINT, BLOB, DuckDBScalarFunction, INTEGER, VARCHAR, type DuckDBConnection } from "@duckdb/node-api";
import { fromTwosComplement, viewOf } from "../../util/bytes.js";
import { LEAST_MICROS } from "../../model/values/calendar.js";
import { rebaseDays, timestampRebaser } from "../../model/table/julian.js";
import { formatValue } from "../../model/values/value-text.js";
import { VariantMisfit } from "../../model/values/variant-encoding.js";
import { encodeVariantJson } from "../../model/values/variant-json.js";
import type { Datum } from "../../model/types/values.js";
import { withoutStandIns } from "../sql/variant-keys.js";
import { isWkb } from "../../model/values/wkb.js";
import { readBatches, validityOf } from "./vectors/read-vectors.js";
import { isValid } from "./vectors/vector-layout.js";
import { writeVector } from "./vectors/write-vectors.js";

import duckdb from "@duckdb/node-bindings";

const TYPES = { binary: BLOB, int: INTEGER, long: BIGINT, string: VARCHAR };
type Kind = keyof typeof TYPES;

/**
 * Registers the decodings of `leaf-values.ts` and `variants.ts` that DuckDB's SQL cannot express. Each gives null if it has no exact
 * result.
 */
export function registerDecoders(connection: DuckDBConnection): void {
  const register = (name: string, kinds: Kind[], result: Kind, decode: (chunk: duckdb.DataChunk) => Datum[]): void => {
    const scalar = DuckDBScalarFunction.create({
      name,
      parameterTypes: kinds.map((kind) => TYPES[kind]),
      returnType: TYPES[result],
      mainFunction: () => undefined,
    });
    // The Node API's own wrapper sets the results one by one, which takes several times as long.
    duckdb.scalar_function_set_function(scalar.scalar_function, (_, chunk, output) =>
      writeVector(output, { kind: result }, decode(chunk)),
    );
    connection.registerScalarFunction(scalar);
  };
  /** For a function of a stored value and at most one constant. */
  const registerPlain = <Stored, Constant>(
    name: string,
    kinds: Kind[],
    result: Kind,
    decode: (stored: Stored, constant: Constant) => Datum,
  ): void => {
    const types = kinds.map((kind) => ({ kind }));
    register(name, kinds, result, (chunk) =>
      Array.from(readBatches(chunk, types)).flatMap(({ columns: [values, constants] }) =>
        values!.map((value, row) => (value === null ? null : decode(value as Stored, constants?.[row] as Constant))),
      ),
    );
  };
  registerPlain("varve_decimal_text", ["binary", "int"], "string", (bytes: Uint8Array, scale: number) =>
    formatValue({ kind: "decimal", precision: 38, scale }, fromTwosComplement(bytes)),
  );
  registerPlain("varve_wkb", ["binary"], "binary", (bytes: Uint8Array) => (isWkb(bytes) ? bytes : null));
  registerPlain("varve_rebase_days", ["int"], "int", rebaseDays);
  registerPlain("varve_rebase_micros", ["long", "string"], "long", microsRebaser());
  registerPlain("varve_variant_of_json", ["string"], "binary", (json: string) => variantOfJson(json).bytes ?? null);
  registerPlain("varve_variant_keys", ["binary"], "binary", withoutStandIns);
  registerPlain("varve_variant_misfit", ["string"], "string", (json: string) => variantOfJson(json).misfit ?? null);
  for (const [name, decode] of Object.entries(INT96_DECODERS))
    register(`varve_int96_${name}`, ["binary"], "long", (chunk) => decodeInt96(chunk, decode));
}

function variantOfJson(json: string): { bytes?: Uint8Array; misfit?: string } {
  try {
    return { bytes: Buffer.concat(encodeVariantJson(json)) };
  } catch (error) {
    if (error instanceof VariantMisfit) return { misfit: error.message };
    throw error;
  }
}

/** The Julian day number of 1970-01-01. */
const EPOCH_DAY = 2_440_588;
/** The largest timestamp. DuckDB treats the next value as infinity. */
const MOST_TICKS = 2n ** 63n - 2n;

const within = (least: bigint, ticks: bigint): bigint | null => (ticks >= least && ticks <= MOST_TICKS ? ticks : null);

type Int96Decoder = (day: bigint, nanos: bigint) => bigint | null;

const INT96_DECODERS: Readonly<Record<string, Int96Decoder>> = {
  nanos: (day, nanos) => within(-MOST_TICKS, day * 86_400_000_000_000n + nanos),
  micros: (day, nanos) => (nanos % 1000n === 0n ? within(LEAST_MICROS, day * 86_400_000_000n + nanos / 1000n) : null),
  // Spark's own sum overflows for the last 6,000 years of its range, and overflows back when Spark reads them.
  spark_micros: (day, nanos) =>
    nanos % 1000n === 0n ? within(LEAST_MICROS, BigInt.asIntN(64, day * 86_400_000_000n + nanos / 1000n)) : null,
};

/**
 * An INT96 is the nanoseconds since midnight, then the Julian day. Its 12 bytes are inline in the vector, after a
 * length.
 */
function decodeInt96(chunk: duckdb.DataChunk, decode: Int96Decoder): Datum[] {
  const [length, vector] = [duckdb.data_chunk_get_size(chunk), duckdb.data_chunk_get_vector(chunk, 0)];
  const validity = validityOf(vector, length);
  const view = viewOf(duckdb.vector_get_data(vector, length * 16));
  const ticks = new Array<Datum>(length).fill(null);
  for (let row = 0; row < length; row++) {
    if (!isValid(validity, row)) continue;
    ticks[row] = decode(BigInt(view.getInt32(row * 16 + 12, true) - EPOCH_DAY), view.getBigInt64(row * 16 + 4, true));
  }
  return ticks;
}

/** Nearly every value has the zone of the one before it, so the function keeps that zone's rules. */
function microsRebaser(): (micros: bigint, zone: string) => bigint | null {
  let latest: { zone: string; rebase: ReturnType<typeof timestampRebaser> } | undefined;
  return (micros, zone) => {
    if (latest?.zone !== zone) latest = { zone, rebase: timestampRebaser(zone) };
    const rebased = latest.rebase?.(micros);
    return rebased === undefined ? null : within(LEAST_MICROS, rebased);
  };
}
