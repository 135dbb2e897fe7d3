import type { Transform } from "../../model/table/transforms.js";
import { fractionDigits, type PrimitiveType } from "../../model/types/types.js";
import { formatScaled } from "../../model/values/value-text.js";
import { refuse } from "./failures.js";
import { cast, LAST_TIMESTAMP, textLiteral } from "./sql-text.js";

/** `applyTransform` in SQL, of exactly the partition's type. A property test checks that the two agree. */
export function transformSql(transform: Transform, source: PrimitiveType, sql: string): string {
  switch (transform.kind) {
    case "identity":
      return sql;
    case "void":
    case "unknown":
      return cast("NULL", source);
    case "bucket":
      return bucket(source, sql, transform.count);
    case "truncate":
      return truncate(source, sql, transform.width);
    case "hour": {
      const hours = floorDivide(micros(source, sql), 3_600_000_000);
      const tooFar = refuse(textLiteral("A timestamp is too far from 1970 for a partition or an order by hour."));
      return `CASE WHEN ${hours} NOT BETWEEN ${-(2 ** 31)} AND ${2 ** 31 - 1} THEN ${tooFar} ELSE ${cast(hours, { kind: "int" })} END`;
    }
    default: {
      const days =
        source.kind === "date" ? undefined : cast(floorDivide(micros(source, sql), 86_400_000_000), { kind: "int" });
      const date = days === undefined ? sql : `(DATE '1970-01-01' + ${days})`;
      if (transform.kind === "day") return date;
      const years = `(year(${date}) - 1970)`;
      return cast(transform.kind === "year" ? years : `${years} * 12 + month(${date}) - 1`, { kind: "int" });
    }
  }
}

/** SQL's remainder takes the sign of the dividend; this one is never negative. */
function modulo(sql: string, divisor: number | string): string {
  return `(((${sql} % ${divisor}) + ${divisor}) % ${divisor})`;
}

function floorDivide(sql: string, divisor: number): string {
  return `((${sql} // ${divisor}) - CAST(${sql} % ${divisor} < 0 AS BIGINT))`;
}

/** DuckDB takes the timestamps ±(2^63 - 1) for infinity, and gives null for their ticks. */
function micros(source: PrimitiveType, sql: string): string {
  if (source.kind === "time") return `epoch_us(${sql})`;
  const inNanos = fractionDigits(source) === 9;
  const last = `CASE WHEN ${sql} = 'infinity' THEN ${LAST_TIMESTAMP} WHEN ${sql} = '-infinity' THEN ${-LAST_TIMESTAMP} END`;
  const ticks = `coalesce(${inNanos ? "epoch_ns" : "epoch_us"}(${sql}), ${last})`;
  return inNanos ? floorDivide(ticks, 1000) : ticks;
}

function bucket(source: PrimitiveType, sql: string, count: number): string {
  switch (source.kind) {
    case "string":
      return `varve_bucket_bytes(encode(${sql}), ${count})`;
    case "binary":
    case "fixed":
    case "uuid":
      return `varve_bucket_bytes(CAST(${sql} AS BLOB), ${count})`;
    case "decimal":
      return `varve_bucket_digits(encode(replace(CAST(${sql} AS VARCHAR), '.', '')), ${count})`;
    case "date":
      return `varve_bucket_long(${sql} - DATE '1970-01-01', ${count})`;
    case "int":
    case "long":
      return `varve_bucket_long(CAST(${sql} AS BIGINT), ${count})`;
    default:
      return `varve_bucket_long(${micros(source, sql)}, ${count})`;
  }
}

function truncate(source: PrimitiveType, sql: string, width: number): string {
  if (source.kind === "string") return `substring(${sql}, 1, ${width})`;
  if (source.kind === "binary") return `${sql}[1:${width}]`;
  if (source.kind === "decimal") {
    // Computed on the unscaled integer, since DuckDB takes the remainder of wide decimals in floating point.
    const units = `CAST(replace(CAST(${sql} AS VARCHAR), '.', '') AS HUGEINT)`;
    const floor = `CAST(${units} - ${modulo(units, width)} AS DECIMAL(38,0))`;
    return cast(`${floor} * CAST('${formatScaled(1n, source.scale)}' AS DECIMAL(38,${source.scale}))`, source);
  }
  const [wide, half] = source.kind === "int" ? ["BIGINT", 2n ** 31n] : ["HUGEINT", 2n ** 63n];
  const floor = `(CAST(${sql} AS ${wide}) - ${modulo(`CAST(${sql} AS ${wide})`, width)})`;
  return cast(`CASE WHEN ${floor} < -${half} THEN ${floor} + ${2n * half} ELSE ${floor} END`, source);
}
