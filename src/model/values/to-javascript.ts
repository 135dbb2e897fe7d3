import { isInteger, isSafeNumber, parse } from "lossless-json";
import { strictJson } from "./datum-text.js";
import { InputError } from "../../util/errors.js";
import { memoize } from "../../util/memoize.js";
import { fractionDigits, type PrimitiveType, type Schema, type Type } from "../types/types.js";
import { formatValue } from "./value-text.js";
import { floorDiv, type Batch, type Datum, type Value } from "../types/values.js";

/** How a `timestamptz` comes out: as a `Date`, which keeps milliseconds, or as exact ISO text. */
export type TimestampMode = "date" | "string";

/** Turns batches of this schema into the caller's row objects. */
export function rowMaker(schema: Schema, timestamps: TimestampMode): (batch: Batch) => Record<string, unknown>[] {
  const presenters = schema.map((field) => presenter(field.type, timestamps));
  // One object literal is quicker than setting each key, and smaller. Only quoted names get into the code.
  const members = schema.map(({ name }, index) => {
    const key = name === "__proto__" ? '["__proto__"]' : JSON.stringify(name);
    const value = presenters[index] === asItIs ? "" : ` === null ? null : presenters[${index}](columns[${index}][row])`;
    return `${key}: columns[${index}][row]${value}`;
  });
  const body = `const rows = new Array(length);
    for (let row = 0; row < length; row++) rows[row] = { ${members.join(", ")} };
    return rows;`;
  // eslint-disable-next-line @typescript-eslint/no-implied-eval
  const make = new Function("presenters", "{ length, columns }", body) as (
    presenters: readonly Presenter[],
    batch: Batch,
  ) => Record<string, unknown>[];
  return (batch) => make(presenters, batch);
}

/** An object of nulls to copy for each struct. The copies share one shape, and `__proto__` stays an ordinary key. */
function blankOf(fields: Schema): Record<string, unknown> {
  return Object.fromEntries(fields.map((field) => [field.name, null]));
}

type Presenter = (datum: Datum) => unknown;

const asItIs: Presenter = (datum) => datum;

function presenter(type: Type, timestamps: TimestampMode): Presenter {
  const child = (field: { type: Type }): Presenter => {
    const present = presenter(field.type, timestamps);
    return (datum) => (datum === null ? null : present(datum));
  };
  switch (type.kind) {
    case "struct": {
      const [blank, children] = [blankOf(type.fields), type.fields.map(child)];
      return (datum) => {
        const object = { ...blank };
        type.fields.forEach(({ name }, index) => (object[name] = children[index]!((datum as Datum[])[index] as Datum)));
        return object;
      };
    }
    case "list": {
      const element = child(type.element);
      return (datum) => (datum as Datum[]).map(element);
    }
    case "map": {
      const [key, value] = [child(type.key), child(type.value)];
      return (datum) => new Map((datum as [Datum, Datum][]).map((entry) => [key(entry[0]), value(entry[1])]));
    }
    case "variant":
      return (datum) => parseVariant(datum as string);
    case "timestamptz":
    case "timestamptz_ns":
      return timestamps === "string" ? asText(type) : asDate(type);
    case "date":
      return memoize(asText(type));
    case "decimal":
    case "time":
    case "timestamp":
    case "timestamp_ns":
      return asText(type);
    default:
      return asItIs;
  }
}

function asText(type: PrimitiveType): Presenter {
  return (datum) => formatValue(type, datum as Value);
}

function asDate(type: PrimitiveType): Presenter {
  const ticksPerMs = 10n ** BigInt(fractionDigits(type) - 3);
  const divisor = Number(ticksPerMs);
  return (datum) => {
    const ticks = Number(datum);
    // Below 2^52 the ticks are exact, and their quotient cannot round up to a whole number.
    const date = new Date(
      Math.abs(ticks) < 2 ** 52 ? Math.floor(ticks / divisor) : Number(floorDiv(datum as bigint, ticksPerMs)),
    );
    if (!Number.isNaN(date.getTime())) return date;
    throw new InputError(`${formatValue(type, datum as bigint)} does not fit a Date. Read with timestamps: "string".`);
  };
}

/** A number that a double would change comes out as a bigint or as text, and so do NaN and the infinities. */
function parseVariant(json: string): unknown {
  return parse(strictJson(json), null, (text) =>
    isSafeNumber(text) ? Number(text) : isInteger(text) ? BigInt(text) : text,
  );
}
