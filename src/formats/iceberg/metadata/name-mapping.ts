import { z } from "zod";
import { childrenOf, type Schema } from "../../../model/types/types.js";
import { parseJson, stringifyJson } from "../../codecs/json.js";
import { FIRST_ISSUE } from "../../codecs/validation.js";

export const NAME_MAPPING = "schema.name-mapping.default";

const mappedFields = z.array(
  z.looseObject({ "field-id": z.int().nullish(), names: z.array(z.string()), fields: z.unknown().optional() }),
);

export function parseNameMapping(text: string, location: string): Map<number, readonly string[]> {
  const names = new Map<number, readonly string[]>();
  const collect = (json: unknown): void => {
    for (const field of mappedFields.parse(json ?? [], FIRST_ISSUE)) {
      if (typeof field["field-id"] === "number") names.set(field["field-id"], field.names);
      collect(field.fields);
    }
  };
  collect(parseJson(text, `${NAME_MAPPING} in ${location}`));
  return names;
}

/**
 * Adds the names of a new schema. A name stays with the field that first had it, even a dropped one: files without ids
 * still hold that field's values under it.
 */
export function evolveNameMapping(text: string, schema: Schema): string {
  const evolve = (json: unknown, fields: Schema): unknown[] => {
    const entries = mappedFields.parse(json ?? [], FIRST_ISSUE);
    const taken = new Set(entries.flatMap(({ names }) => names));
    const byId = new Map(entries.map((entry) => [entry["field-id"], entry]));
    for (const { id, name, type } of fields) {
      if (!byId.has(id) && taken.has(name)) continue;
      const entry = byId.get(id) ?? { "field-id": id, names: [] };
      if (!byId.has(id)) entries.push(entry);
      if (!taken.has(name)) entry.names.push(name);
      if (childrenOf(type).length > 0) entry.fields = evolve(entry.fields, childrenOf(type));
    }
    return entries;
  };
  return stringifyJson(evolve(parseJson(text, NAME_MAPPING), schema));
}
