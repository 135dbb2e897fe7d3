import {
  formatType,
  isBytes,
  isDated,
  isPrimitive,
  type Field,
  type PrimitiveType,
} from "../../../model/types/types.js";
import { complain, noValue, shown, type ValuePlace } from "../../sql/conform.js";
import { parseText, spellingHint } from "../../sql/exact-cast.js";
import { cast, textLiteral } from "../../sql/sql-text.js";
import { variantOfJson } from "../../sql/variants.js";
import { optionName } from "../file/file-options.js";
import { isJsonString, jsonString } from "./json-text.js";
import { isTotalLabel, optionAdvice, parseFormatted, trimmed, bindOnce, type TextFormat } from "./text-format.js";

// SQL that turns a cell or a JSON value into the value of a field that is no struct, list or map. It fails on a value
// that the field cannot hold exactly.

/** A cell of a CSV file, or a key in JSON. */
export function scalarOfCell(sql: string, field: Field, at: ValuePlace, textFormat: TextFormat): string {
  const { type } = field;
  const absent = `WHEN ${sql} IS NULL THEN ${noValue(field, at)}`;
  if (type.kind === "string") return field.required ? `CASE ${absent} ELSE ${sql} END` : sql;
  const blank = `WHEN ${trimmed(sql)} = '' THEN ${noValue(field, at)}`;
  if (isPrimitive(type)) {
    const otherwise = `CASE ${blank} ELSE ${refuseText(sql, type, at, textFormat)} END`;
    return `CASE ${absent} ELSE coalesce(${parseFormatted(sql, type, textFormat)}, ${otherwise}) END`;
  }
  const parsed = bindOnce(trimmed(sql), (json) => scalarOfJson(json, field, at, {}));
  // A variant that holds a string is written without its quotes.
  const otherwise = type.kind === "variant" ? cast(sql, type) : misfit(shown(sql), field, at);
  return cast(`CASE ${absent} ${blank} WHEN json_valid(${sql}) THEN ${parsed} ELSE ${otherwise} END`, type);
}

/** The text of a JSON value. A string is read like a cell, and a column of strings takes other values as their JSON. */
export function scalarOfJson(json: string, field: Field, at: ValuePlace, textFormat: TextFormat): string {
  const { type } = field;
  const refused = misfit(`left(${json}, 80)`, field, at);
  let branches: string;
  if (type.kind === "string") {
    branches = `WHEN ${isJsonString(json)} THEN ${jsonString(json)} ELSE ${json}`;
  } else if (isPrimitive(type)) {
    const cell = bindOnce(jsonString(json), (text) => scalarOfCell(text, field, at, textFormat));
    // Dates and times are always JSON strings, so the standard format gets a fast path.
    const quoted =
      isDated(type) && !textFormat.dateFormat ? `coalesce(${parseText(`${json}[2:-2]`, type)}, ${cell})` : cell;
    const bare =
      type.kind === "boolean" ? parseFormatted(json, type, {}) : isBytes(type) ? "NULL" : parseText(json, type);
    branches = `WHEN ${isJsonString(json)} THEN ${quoted} ELSE coalesce(${bare}, ${refused})`;
  } else if (type.kind === "variant") {
    const failure = (reason: string): string =>
      complain(at, `left(${json}, 80)`, "' does not fit variant: '", reason, "'.'");
    branches = `ELSE ${variantOfJson(json, failure)}`;
  } else {
    branches = `ELSE ${refused}`;
  }
  return cast(`CASE WHEN ${json} IS NULL OR ${json} = 'null' THEN ${noValue(field, at)} ${branches} END`, type);
}

function refuseText(sql: string, type: PrimitiveType, at: ValuePlace, textFormat: TextFormat): string {
  const plain = ` does not fit ${formatType(type)}${spellingHint(type)}.`;
  const asNull = `${plain} If it stands for null in a CSV file, name it with ${optionName("nullValue")}.`;
  // With the label as a null, the totals would be loaded.
  const asTotal = `${plain} If this is a row of totals, remove it.`;
  const fallback = String.raw`CASE WHEN regexp_matches(${sql}, '\d') THEN ${textLiteral(plain)}
    WHEN ${isTotalLabel(sql)} THEN ${textLiteral(asTotal)} ELSE ${textLiteral(asNull)} END`;
  return complain(at, shown(sql), `coalesce(${optionAdvice(sql, type, textFormat)}, ${fallback})`);
}

export function misfit(text: string, { type }: Field, at: ValuePlace, hint = ""): string {
  return complain(at, text, textLiteral(` does not fit ${formatType(type)}${hint}.`));
}
