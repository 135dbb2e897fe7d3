import { BIGINT, BLOB, BOOLEAN, DuckDBScalarFunction, INTEGER, VARCHAR, type DuckDBConnection } from "@duckdb/node-api";
import { fromTwosComplement, viewOf } from "../../model/bytes.js";
import { rebaseDays, timestampRebaser } from "../../model/julian.js";
import { formatValue } from "../../model/value-text.js";
import type { Datum } from "../../model/values.js";
import { readBatches } from "../read-vectors.js";
import { LEAST_MICROS } from "./leaf-types.js";

const TYPES = { binary: BLOB, boolean: BOOLEAN, int: INTEGER, long: BIGINT, string: VARCHAR };
type Kind = keyof typeof TYPES;

/** The decodings of `leaf-values.ts` that DuckDB has no arithmetic for. Each gives null where it has no exact result. */
export function registerDecoders(connection: DuckDBConnection): void {
  const register = <Values extends Datum[]>(
    name: string,
    parameters: readonly Kind[],
    result: Kind,
    decode: (...values: Values) => bigint | number | string | null,
  ): void =>
    connection.registerScalarFunction(
      DuckDBScalarFunction.create({
        name,
        parameterTypes: parameters.map((kind) => TYPES[kind]),
        returnType: TYPES[result],
        mainFunction(_, input, output) {
          const types = parameters.map((kind) => ({ kind }));
          let written = 0;
          for (const { length, columns } of readBatches(input.chunk, types)) {
            for (let row = 0; row < length; row++) {
              const values = columns.map((column) => column[row]) as Values;
              output.setItem(written++, values[0] === null ? null : decode(...values));
            }
          }
          output.flush();
        },
      }),
    );
  register("varve_decimal_text", ["binary", "int"], "string", (bytes: Uint8Array, scale: number) =>
    formatValue({ kind: "decimal", precision: 38, scale }, fromTwosComplement(bytes)),
  );
  register("varve_int96", ["binary", "long", "boolean"], "long", int96Ticks);
  register("varve_rebase_days", ["int"], "int", rebaseDays);
  register("varve_rebase_micros", ["long", "string"], "long", rebaseMicros);
}

/** The Julian day number of 1970-01-01. */
const EPOCH_DAY = 2_440_588;
const DAY_NANOS = 86_400_000_000_000n;
/** DuckDB takes the next one for infinity. */
const MOST_TICKS = 2n ** 63n - 2n;

/** An INT96 is the nanoseconds since midnight and then the Julian day number. A tick has `unit` nanoseconds. */
function int96Ticks(bytes: Uint8Array, unit: bigint, isBySpark: boolean): bigint | null {
  const view = viewOf(bytes);
  const nanos = BigInt(view.getInt32(8, true) - EPOCH_DAY) * DAY_NANOS + view.getBigInt64(0, true);
  // Spark's own sum overflows for the last 6,000 years of its range, and overflows back when it reads them.
  const ticks = isBySpark && unit > 1n ? BigInt.asIntN(64, nanos / unit) : nanos / unit;
  return nanos % unit === 0n && ticks >= (unit > 1n ? LEAST_MICROS : -MOST_TICKS) && ticks <= MOST_TICKS ? ticks : null;
}

let latest: { zone: string; rebase: ReturnType<typeof timestampRebaser> } | undefined;

function rebaseMicros(micros: bigint, zone: string): bigint | null {
  if (latest?.zone !== zone) latest = { zone, rebase: timestampRebaser(zone) };
  const rebased = latest.rebase?.(micros);
  return rebased !== undefined && rebased >= LEAST_MICROS ? rebased : null;
}
