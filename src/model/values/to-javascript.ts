import { InputError, quoted } from "../../util/errors.js";
import { memoize } from "./memoize.js";
import {
  formatType,
  fractionDigits,
  isPrimitive,
  type Field,
  type PrimitiveType,
  type Schema,
  type Type,
} from "../types/types.js";
import { formatValue } from "./value-text.js";
import { AcceptedVariant, type EncodedVariant } from "./variant-encoding.js";
import { parseVariant } from "./variant-json.js";
import { floorDiv, type Batch, type Datum, type Value } from "../types/values.js";

/** How a `timestamptz` value is read: as a `Date`, which keeps only milliseconds, or as exact ISO text. */
export type TimestampMode = "date" | "string";

/** How a `long` value is read: as a `bigint`, as a `number` (it must be a safe integer), or as a string of digits. */
export type LongMode = "bigint" | "number" | "string";

/** How a `map` value is read: as a `Map`, or as a plain object in which each key is converted to text. */
export type MapMode = "map" | "object";

/** How values are read, for the types that have more than one form in JavaScript. */
export interface ValueModes {
  /** How `timestamptz` values are read: as a `Date` (the default, which keeps milliseconds) or as exact ISO text. */
  readonly timestamps?: TimestampMode;
  /** How `long` values are read. The default is `bigint`. With `number`, a value that would lose digits is an error. */
  readonly longs?: LongMode;
  /** How `map` values are read: as a `Map` (the default) or as a plain object. */
  readonly maps?: MapMode;
}

/** The choices for each of the `ValueModes`. */
export const VALUE_MODES = {
  timestamps: ["date", "string"],
  longs: ["bigint", "number", "string"],
  maps: ["map", "object"],
} as const satisfies { [Key in keyof ValueModes]: readonly ValueModes[Key][] };

/** Turns batches of this schema into the caller's row objects. */
export function rowMaker(schema: Schema, modes: ValueModes): (batch: Batch) => Record<string, unknown>[] {
  const presenters = schema.map((field) => presenter(field.type, modes, field.name));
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

function presenter(type: Type, modes: ValueModes, column: string): Presenter {
  const child = (field: Field): Presenter => {
    const present = presenter(field.type, modes, `${column}.${field.name}`);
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
      if (modes.maps === "object") return asObject(type.key.type, child(type.value), column);
      const [key, value] = [child(type.key), child(type.value)];
      return (datum) => new Map((datum as [Datum, Datum][]).map((entry) => [key(entry[0]), value(entry[1])]));
    }
    case "long":
      return asLong(modes, column);
    case "variant": {
      const long = asLong(modes, column);
      return (datum) =>
        typeof datum === "string" ? parseVariant(datum, long) : new AcceptedVariant(datum as EncodedVariant);
    }
    case "timestamptz":
    case "timestamptz_ns":
      return modes.timestamps === "string" ? asText(type) : asDate(type, column);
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

function asLong({ longs }: ValueModes, column: string): Presenter {
  if (longs !== "number") return longs === "string" ? String : asItIs;
  return (datum) => {
    const number = Number(datum);
    if (Number.isSafeInteger(number)) return number;
    throw unreadable(column, `${datum as bigint} does not fit a number. Read with longs: "string" or "bigint".`);
  };
}

/** A key's text is exact in every mode, so that keys which differ stay apart. */
function asObject(keyType: Type, value: Presenter, column: string): Presenter {
  const advice = 'Read with maps: "map".';
  if (!isPrimitive(keyType))
    throw unreadable(column, `an object cannot have keys of ${formatType(keyType)}. ${advice}`);
  return (datum) => {
    const entries = datum as [Value, Datum][];
    // Unlike an assignment, this makes `__proto__` an ordinary key.
    const object = Object.fromEntries(entries.map((entry) => [formatValue(keyType, entry[0]), value(entry[1])]));
    if (Object.keys(object).length === entries.length) return object;
    throw unreadable(column, "two of the map's keys have the same text, so an object would lose one.");
  };
}

function unreadable(column: string, reason: string): InputError {
  return new InputError(`Column ${quoted(column)}: ${reason}`, { column });
}

function asDate(type: PrimitiveType, column: string): Presenter {
  const ticksPerMs = 10n ** BigInt(fractionDigits(type) - 3);
  const divisor = Number(ticksPerMs);
  return (datum) => {
    const ticks = Number(datum);
    // Below 2^52 the ticks are exact, and their quotient cannot round up to a whole number.
    const date = new Date(
      Math.abs(ticks) < 2 ** 52 ? Math.floor(ticks / divisor) : Number(floorDiv(datum as bigint, ticksPerMs)),
    );
    if (!Number.isNaN(date.getTime())) return date;
    throw unreadable(
      column,
      `${formatValue(type, datum as bigint)} does not fit a Date. Read with timestamps: "string".`,
    );
  };
}
