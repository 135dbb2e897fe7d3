import { childrenOf, type Field } from "../../../model/types/types.js";
import { noValue, type ValuePlace } from "../../sql/conform.js";
import { literal } from "../../sql/sql-text.js";
import { scalarOfCell, scalarOfJson } from "./scalar-values.js";
import type { TextFormat } from "./text-format.js";

/**
 * The field that text is converted to. With `isCell`, the text is a CSV cell or a JSON key, and a nested value is
 * written in it as JSON.
 */
export interface Target {
  readonly field: Field;
  readonly at: ValuePlace;
  readonly textFormat: TextFormat;
  readonly isCell?: boolean;
}

/**
 * The texts of one field in a row: a single text or, below a list or a map, a flat list of them all. `map` gives SQL
 * for the result of each, in the same form.
 */
export interface Texts {
  readonly repeated: boolean;
  readonly map: (convert: (text: string) => string) => string;
}

export function notNull(value: string, field: Field, at: ValuePlace): string {
  return field.required ? `coalesce(${value}, ${noValue(field, at)})` : value;
}

/**
 * The value of an object's member, or the field's default if the object lacks the key, in which case `json` is null.
 */
export function orDefault(value: string, field: Field, at: ValuePlace, json: string): string {
  const checked = notNull(value, field, at);
  if (field.writeDefault === undefined) return checked;
  return `CASE WHEN ${json} IS NULL THEN ${literal(field.type, field.writeDefault)} ELSE ${checked} END`;
}

/** For a column or a member, whose NOT NULL and default are applied after its conversion. */
export const optional = (field: Field): Field => ({ ...field, required: false });

export const isNested = ({ field }: Target): boolean => childrenOf(field.type).length > 0;

export function within({ at, textFormat }: Omit<Target, "field">, field: Field): Target {
  return { field, at: { ...at, path: at.path ? `${at.path}.${field.name}` : field.name }, textFormat };
}

export function scalar(text: string, { field, at, textFormat, isCell }: Target): string {
  return (isCell ? scalarOfCell : scalarOfJson)(text, field, at, textFormat);
}
