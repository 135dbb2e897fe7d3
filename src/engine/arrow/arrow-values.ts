import { isUtf8 } from "node:buffer";
import { BinaryView, DataType, DateUnit, TimeUnit, Vector, type Data } from "apache-arrow";
import { InputError, messageOf, quoted, VarveError } from "../../util/errors.js";
import { childrenOf, formatType, type Field, type PrimitiveType, type Type } from "../../model/types/types.js";
import { fitsDate, fitsPrecision, fitsTimestamp } from "../../model/values/value-text.js";
import { tupleKey, type Datum } from "../../model/types/values.js";

// The buffers are read directly where Arrow's own getters would change a value: they turn timestamps into doubles of
// milliseconds, replace invalid UTF-8, and drop a U+FEFF from the start of a string.

type Reader = (index: number) => Datum;

/** Gives the exact value of a column in a row, or else what `onRefusal` gives. */
export function columnReader(
  data: Data,
  { name, type }: Field,
  onRefusal: (error: VarveError, row: number) => Datum,
): Reader {
  let read: Reader | undefined;
  return (row) => {
    try {
      return (read ??= reader(data, type, name))(row);
    } catch (cause) {
      if (cause instanceof VarveError) return onRefusal(cause, row);
      throw new InputError(`Column ${quoted(name)} of the Arrow data is malformed: ${messageOf(cause)}`, {
        column: name,
        cause,
      });
    }
  };
}

function refuse(path: string, what: string): never {
  throw new InputError(`Column ${quoted(path)} of the Arrow data holds ${what}.`, { column: path });
}

function reader(data: Data, type: Type, path: string): Reader {
  if (type.kind === "void") return () => null;
  const read = DataType.isDictionary(data.type)
    ? dictionaryReader(data, type, path)
    : childrenOf(type).length > 0
      ? nestedReader(data, type, path)
      : leafReader(data, type, path);
  return (index) => {
    if (!(index >= 0 && index < data.length)) refuse(path, "an offset that lies outside its values");
    return data.getValid(index) ? read(index) : null;
  };
}

/** Only the entries that rows use are decoded, since many small batches can share one large dictionary. */
function dictionaryReader(data: Data, type: Type, path: string): Reader {
  const parts = data.dictionary!.data.map((part) => ({ length: part.length, read: reader(part as Data, type, path) }));
  const entries = new Map<number, Datum>();
  const entryAt = (key: number): Datum => {
    for (const { length, read } of parts) {
      if (key < length) return read(key);
      key -= length;
    }
    return refuse(path, "an index that lies outside its dictionary");
  };
  return (index) => {
    const key = Number((data.values as Int32Array | BigInt64Array)[index]);
    if (!entries.has(key)) entries.set(key, entryAt(key));
    return entries.get(key) as Datum;
  };
}

function nestedReader(data: Data, type: Type, path: string): Reader {
  if (type.kind === "struct") {
    const members = type.fields.map((field, index) =>
      reader(data.children[index]!, field.type, `${path}.${field.name}`),
    );
    return (index) => members.map((read) => read(index));
  }
  const read =
    type.kind === "list"
      ? reader(data.children[0]!, type.element.type, `${path}.element`)
      : reader(data.children[0]!, { kind: "struct", fields: childrenOf(type) }, path);
  const arrowType = data.type;
  const offset = (index: number): number =>
    DataType.isFixedSizeList(arrowType) ? index * arrowType.listSize : Number((data.valueOffsets as Int32Array)[index]);
  const items = (index: number): Datum[] => {
    const [start, end] = [offset(index), offset(index + 1)];
    if (!(start <= end)) refuse(path, "offsets that are out of order");
    const found: Datum[] = [];
    for (let at = start; at < end; at++) found.push(read(at));
    return found;
  };
  if (type.kind === "list") return items;
  return (index) => {
    const entries = items(index) as (Datum[] | null)[];
    const keys = entries.map((entry) => entry?.[0] ?? refuse(path, "a map with a null key"));
    // As map keys, -0 and 0 are the same.
    const distinct = new Set(keys.map((key) => tupleKey([key === 0 ? 0 : key])));
    return distinct.size === keys.length ? entries : refuse(path, "a map with two keys that are the same");
  };
}

const MICROS_PER_TICK = { [TimeUnit.SECOND]: 1_000_000n, [TimeUnit.MILLISECOND]: 1000n, [TimeUnit.MICROSECOND]: 1n };
const [MILLIS_PER_DAY, MICROS_PER_DAY] = [86_400_000n, 86_400_000_000n];

function leafReader(data: Data, type: Type, path: string): Reader {
  const arrowType = data.type;
  const tick = (index: number): bigint => BigInt((data.values as BigInt64Array | Int32Array)[index]!);
  const exactly = (ticks: bigint, unit: bigint, what: string): bigint =>
    ticks % unit === 0n ? ticks / unit : refuse(path, what);

  if (DataType.isDate(arrowType)) {
    const unit = arrowType.unit === DateUnit.DAY ? 1n : MILLIS_PER_DAY;
    return (index) => {
      const days = Number(exactly(tick(index), unit, "a date with a time of day"));
      return fitsDate(days) ? days : refuse(path, "a date too far from 1970");
    };
  }
  if (DataType.isTime(arrowType)) {
    const { unit } = arrowType;
    return (index) => {
      const micros =
        unit === TimeUnit.NANOSECOND
          ? exactly(tick(index), 1000n, "a time finer than microseconds")
          : tick(index) * MICROS_PER_TICK[unit];
      return micros >= 0n && micros < MICROS_PER_DAY ? micros : refuse(path, "a time that is not within a day");
    };
  }
  if (DataType.isTimestamp(arrowType)) {
    const scale = arrowType.unit === TimeUnit.NANOSECOND ? 1n : MICROS_PER_TICK[arrowType.unit];
    return (index) => {
      const ticks = tick(index) * scale;
      return fitsTimestamp(type as PrimitiveType, ticks) ? ticks : refuse(path, "a time too far from 1970");
    };
  }
  if (DataType.isDecimal(arrowType) && type.kind === "decimal") {
    const words = data.values as Uint32Array;
    const factor = 10n ** BigInt(type.scale - arrowType.scale);
    return (index) => {
      let value = 0n;
      for (let word = data.stride - 1; word >= 0; word--)
        value = (value << 32n) | BigInt(words[index * data.stride + word]!);
      value = BigInt.asIntN(32 * data.stride, value) * factor;
      return fitsPrecision(value, type.precision) ? value : refuse(path, `more digits than fit ${formatType(type)}`);
    };
  }
  if (type.kind === "long" || type.kind === "decimal") return tick;
  if (type.kind === "string") return textReader(data, path);
  const vector = new Vector([data]);
  return (index) => (vector.get(index) as Datum | undefined) ?? refuse(path, "fewer values than rows");
}

function textReader(data: Data, path: string): Reader {
  const decode = (bytes: Buffer, start: number, end: number): string => {
    if (!(start <= end && end <= bytes.length)) refuse(path, "an offset that lies outside its values");
    const text = bytes.toString("utf8", start, end);
    // Decoding replaces invalid bytes with U+FFFD, so only text with that character needs to be validated.
    return text.includes("\uFFFD") && !isUtf8(bytes.subarray(start, end))
      ? refuse(path, "text that is not UTF-8")
      : text;
  };
  const bufferOf = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (DataType.isUtf8View(data.type)) {
    const views = new Vector([data.clone(new BinaryView())]);
    return (index) => {
      const bytes = bufferOf(views.get(index)!);
      return decode(bytes, 0, bytes.length);
    };
  }
  const [bytes, offsets] = [bufferOf(data.values as Uint8Array), data.valueOffsets as Int32Array];
  return (index) => decode(bytes, Number(offsets[index]), Number(offsets[index + 1]));
}
