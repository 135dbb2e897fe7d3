import { InputError, quoted } from "../util/errors.js";
import { walkFields } from "../model/types/schema.js";
import type { Schema } from "../model/types/types.js";
import type { FormatName } from "./format.js";

/** What is known of a format without loading it. */
interface Traits {
  /** The version of a table's first commit that can have rows. */
  readonly firstVersion: number;
  /**
   * The reserved properties that request an upgrade. Throws if the request is of the kind that only the other format
   * has.
   */
  upgrade(formatVersion: number | undefined, features: readonly string[]): [key: string, value: string][];
  /** The property that a new table needs in order to allow these column names, if any. */
  propertyForNames(schema: Schema): NeededProperty | undefined;
}

export interface NeededProperty {
  readonly key: string;
  readonly value: string;
  /** A sentence for the user, who did not ask for the property. */
  readonly reason: string;
}

/** The characters that Delta allows in the name of a column only with column mapping. */
export const NEEDS_MAPPING = /[ ,;{}()\n\t=]/;

export const TRAITS: Readonly<Record<FormatName, Traits>> = {
  delta: {
    firstVersion: 0,
    upgrade(formatVersion, features) {
      if (formatVersion === undefined) return features.map((feature) => [`delta.feature.${feature}`, "supported"]);
      throw new InputError("A Delta table has no format version. Upgrade it by naming features.");
    },
    propertyForNames(schema) {
      const named = [...walkFields(schema)].find(({ field }) => NEEDS_MAPPING.test(field.name));
      if (!named) return undefined;
      const reason = `The table uses column mapping (delta.columnMapping.mode=name), which Delta needs for a name such as ${quoted(named.field.name)}. Some older readers cannot read such a table.`;
      return { key: "delta.columnMapping.mode", value: "name", reason };
    },
  },
  iceberg: {
    firstVersion: 1,
    upgrade(formatVersion, features) {
      if (features.length === 0) return formatVersion === undefined ? [] : [["format-version", String(formatVersion)]];
      throw new InputError("An Iceberg table has no features to name. Upgrade its format version.");
    },
    propertyForNames: () => undefined,
  },
};
