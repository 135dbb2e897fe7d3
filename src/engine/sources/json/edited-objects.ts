// For `mergeSchema` and `rescue`, which decide in JavaScript what goes to which column. DuckDB splits a file into its
// objects, each is edited, and DuckDB loads a copy of the results as it would have loaded the file.
import { isInteger } from "lossless-json";
import { errorAt, holds } from "../../../model/schema/row-faults.js";
import { isBytes, MAX_SCHEMA_DEPTH, type Field } from "../../../model/types/types.js";
import { exactJson, WideNumber } from "../../../model/values/exact-json.js";
import { parseValue } from "../../../model/values/value-text.js";
import { VariantMisfit } from "../../../model/values/variant-encoding.js";
import { doubleKeeps, encodeVariantJson, parseValid, significantDigits } from "../../../model/values/variant-json.js";
import { InputError } from "../../../util/errors.js";
import type { Session } from "../../duckdb/engine.js";
import { refuse } from "../../sql/failures.js";
import { tag } from "../../sql/places.js";
import { withReadErrors, type InputFile } from "../file/file-bytes.js";
import { FINGERPRINT } from "../file/file-reader.js";
import { readCopy } from "./numbered-copy.js";

/**
 * Rewrites the JSON text of one object. If it throws an `InputError`, the row is a bad row. The error must not name the
 * row, since the caller adds that.
 */
export type JsonEdit = (json: string) => string;

/** The text of each object of a query, with its fingerprint. A row that the query has set aside is left out. */
export async function* textsOf(session: Session, objects: string): AsyncGenerator<[json: string, id: string][]> {
  const query = `SELECT json, CAST(${FINGERPRINT} AS VARCHAR) FROM (${objects})`;
  for await (const { columns } of session.stream(query, [{ kind: "string" }, { kind: "string" }])) {
    const [texts, ids] = columns as [(string | null)[], string[]];
    yield texts.flatMap((json, index): [string, string][] => (json === null ? [] : [[json, ids[index]!]]));
  }
}

/**
 * A query with the same columns as `objects`, in which each object has been edited. `place` is SQL that names a row.
 */
export async function editedObjects(
  session: Session,
  objects: string,
  { file, place, idType }: { file: InputFile; place: string; idType: string },
  edit: JsonEdit,
): Promise<string> {
  const lineOf = ([json, id]: [string, string]): string => {
    try {
      return `{"id":${id},"json":${JSON.stringify(edit(json))}}\n`;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return `{"id":${id},"fault":${JSON.stringify(error.message + tag({ column: error.column }))}}\n`;
    }
  };
  const lines = async function* (): AsyncGenerator<string> {
    for await (const texts of textsOf(session, objects)) yield texts.map(lineOf).join("");
  };
  const { path } = await withReadErrors(file.name, file.scratch, () => file.scratch.copy(lines()));
  const copy = readCopy(path, `id: '${idType}', json: 'VARCHAR', fault: 'VARCHAR'`);
  const json = `CASE WHEN fault IS NULL THEN json ELSE ${refuse(place, "fault")} END`;
  return `SELECT ${json} AS json, ${FINGERPRINT} FROM (SELECT json, fault, id AS ${FINGERPRINT} FROM ${copy})`;
}

/** Parses an object that DuckDB has found valid. No number loses a digit. */
export function parseObject(json: string, readNumber = exactNumber): Record<string, unknown> {
  try {
    return parseValid(json, MAX_SCHEMA_DEPTH + 1, readNumber) as Record<string, unknown>;
  } catch (error) {
    throw error instanceof VariantMisfit ? errorAt("", undefined, `${error.message}.`) : error;
  }
}

function exactNumber(text: string): unknown {
  const number = Number(text);
  if (isInteger(text)) {
    if (Number.isSafeInteger(number)) return number;
    if (text.length <= 20 && BigInt.asIntN(64, BigInt(text)) === BigInt(text)) return BigInt(text);
  } else if (!/\d/.test(text)) {
    // DuckDB also takes the words for NaN and the infinities, in several spellings.
    return /n$/i.test(text) ? NaN : text.startsWith("-") ? -Infinity : Infinity;
  } else if (doubleKeeps(text)) return number;
  return new WideNumber(text);
}

/** Some programs print every double with this many digits, so 0.1 becomes 0.10000000000000001. */
const DOUBLE_DIGITS = 17;

/** Whether a column takes a value of `parseObject`. JSON has no bytes, and has numbers of any width. */
export function holdsJson(field: Field, value: unknown): boolean {
  const { type } = field;
  if (type.kind === "variant") return variantHolds(exactJson(value));
  if (isBytes(type)) return typeof value === "string" && parseValue(type, value) !== undefined;
  if (!(value instanceof WideNumber)) return holds(field, value);
  if (type.kind === "decimal") return holds(field, value.text);
  const printed = Number(value.text).toPrecision(DOUBLE_DIGITS);
  return type.kind === "double" && significantDigits(printed) === significantDigits(value.text);
}

function variantHolds(json: string): boolean {
  try {
    encodeVariantJson(json);
    return true;
  } catch (error) {
    if (error instanceof VariantMisfit) return false;
    throw error;
  }
}
