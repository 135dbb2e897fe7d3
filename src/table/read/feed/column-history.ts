// A consumer can follow columns that are added, dropped, renamed or widened, by doing the same to its own rows. But a
// Delta commit can also bring back a dropped column with its values, or give a column a type that its old values do not
// fit. No list of changed rows can express that, so the consumer has to start again.

import type { TableConfiguration } from "../../../model/table/configuration.js";
import { dottedName, walkFields } from "../../../model/types/schema.js";
import { childrenOf, formatType, type Field, type Schema, type Type } from "../../../model/types/types.js";
import { InputError, quoted } from "../../../util/errors.js";
import { columnIdOf } from "./selection.js";
import type { Step } from "./steps.js";

/** The kinds of type among which a column may be widened. */
const FAMILIES = [
  ["byte", "short", "int", "long", "float", "double", "decimal"],
  ["date", "timestamp"],
];

/** Throws if the commit replaces any of the `wanted` columns. */
export async function checkColumnsEvolve(step: Step, wanted: Schema): Promise<void> {
  const { changesConfiguration, restores, onlyAdds, version, configuration } = step.commit;
  if (!changesConfiguration || (onlyAdds && !restores)) return;
  const refuse = (what: string, column?: string): never => {
    throw new InputError(`Version ${version} ${what}. Start again without the cursor, from the table's current rows.`, {
      column,
    });
  };
  const before = await step.configurationBefore();
  if (!before) return restores ? refuse("is a restore that may have brought back columns") : undefined;

  const keyOf = (path: readonly Field[], { layout }: TableConfiguration): string =>
    JSON.stringify(path.map((field) => columnIdOf(field, layout)));
  const earlier = new Map(
    Array.from(walkFields(before.schema), ({ field, path }) => [keyOf(path, before), field.type]),
  );
  for (const { field, path } of walkFields(wanted)) {
    const [was, is, { name }] = [earlier.get(keyOf(path, configuration)), field.type, path[0]!];
    if (!was) {
      if (restores) refuse(`brought back the dropped column ${quoted(name)}`, name);
      continue;
    }
    if (!isSame(was, is) && (restores || !mayWiden(was, is)))
      refuse(`replaced the type of column ${quoted(name)}`, name);
  }
}

/** Whether an operation in a table's history is a restore, or a REPLACE TABLE in Varve's words or in Spark's. */
export const replacesTable = (operation = ""): boolean => /^(restore$|(create or )?replace table)/.test(operation);

/**
 * Throws if rows from before a replacement cannot be read in the `wanted` columns. A replacement can make a new column
 * of an old name, which would be null in those rows.
 */
export function checkColumnsSurvive(own: TableConfiguration, wanted: TableConfiguration, version: number): void {
  const earlier = new Map(
    Array.from(walkFields(own.schema), ({ field, path }) => [dottedName(path).toLowerCase(), field]),
  );
  for (const { field, path } of walkFields(wanted.schema)) {
    const column = dottedName(path);
    const old = earlier.get(column.toLowerCase());
    if (!old) continue;
    const fits = isSame(old.type, field.type) || mayWiden(old.type, field.type);
    if (fits && columnIdOf(old, own.layout) === columnIdOf(field, wanted.layout)) continue;
    throw new InputError(
      `Version ${version} replaced the table, and column ${quoted(column)} with it, so no changes can be told across it. ` +
        "Ask for the changes before that version, or for those after it.",
      { column },
    );
  }
}

function isSame(was: Type, is: Type): boolean {
  return childrenOf(is).length > 0 ? was.kind === is.kind : formatType(was) === formatType(is);
}

function mayWiden(was: Type, is: Type): boolean {
  return was.kind === "void" || FAMILIES.some((kinds) => kinds.includes(was.kind) && kinds.includes(is.kind));
}
