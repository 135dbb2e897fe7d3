/** The Postgres types that tables have too, by oid. Any other type is copied as its text, which loses nothing. */
const PLAIN_TYPES = new Map([
  [16, "boolean"],
  [17, "binary"],
  [20, "long"],
  [21, "int"],
  [23, "int"],
  [26, "long"],
  [700, "float"],
  [701, "double"],
  [1082, "date"],
  [1114, "timestamp"],
  [1184, "timestamptz"],
]);

const NUMERIC = 1700;
const MAX_PRECISION = 38;

/** A column's type, with its domains and arrays taken off. */
export interface BaseType {
  readonly typeId: number;
  readonly modifier: number;
  /** How many arrays were taken off. There can be several where one holds a domain over another. */
  readonly arrays: number;
}

export function lakeTypeOf({ typeId, modifier, arrays }: BaseType): string {
  const type = (typeId === NUMERIC ? decimalOf(modifier) : PLAIN_TYPES.get(typeId)) ?? "string";
  return [type, `list<${type}>`][arrays] ?? "string";
}

/**
 * After 4 is subtracted, a modifier has the precision in its high 16 bits and the scale in its low 16. A negative scale
 * reads as a large one.
 */
function decimalOf(modifier: number): string | undefined {
  const [precision, scale] = [(modifier - 4) >> 16, (modifier - 4) & 0xffff];
  return modifier >= 4 && precision <= MAX_PRECISION && scale <= precision
    ? `decimal(${precision},${scale})`
    : undefined;
}
