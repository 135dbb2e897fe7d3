import { BIGINT, BLOB, DuckDBScalarFunction, INTEGER, type DuckDBConnection } from "@duckdb/node-api";
import { fromUtf8 } from "../../util/bytes.js";
import { applyTransform } from "../../model/table/transforms.js";
import type { PrimitiveType } from "../../model/types/types.js";
import type { Value } from "../../model/types/values.js";
import { readChunk } from "./vectors/read-vectors.js";

/** Lets SQL call the model's bucket transform, since DuckDB has no 32-bit MurmurHash3. */
export function registerBucket(connection: DuckDBConnection): void {
  const register = (
    name: string,
    passed: PrimitiveType,
    hashed: PrimitiveType,
    convert = (value: Value) => value,
  ): void =>
    connection.registerScalarFunction(
      DuckDBScalarFunction.create({
        name,
        parameterTypes: [passed.kind === "long" ? BIGINT : BLOB, INTEGER],
        returnType: INTEGER,
        mainFunction(_, input, output) {
          const { columns } = readChunk(input.chunk, [passed, { kind: "int" }]);
          (columns[0] as (Value | null)[]).forEach((value, row) => {
            const transform = { kind: "bucket", count: columns[1]![row] as number } as const;
            output.setItem(row, value === null ? null : (applyTransform(transform, hashed, convert(value)) as number));
          });
          output.flush();
        },
      }),
    );
  register("varve_bucket_long", { kind: "long" }, { kind: "long" });
  register("varve_bucket_bytes", { kind: "binary" }, { kind: "binary" });
  register("varve_bucket_digits", { kind: "binary" }, { kind: "decimal", precision: 38, scale: 0 }, (digits) =>
    BigInt(fromUtf8(digits as Uint8Array)),
  );
}
