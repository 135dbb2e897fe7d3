// `char` and `varchar`, as Spark treats them on Delta: a value that is too long is refused, even if only by
// spaces, and a `char` is padded with spaces. Lengths count code points.

import { dottedName } from "../../model/types/schema.js";
import { childrenOf, type Field, type TextLimit } from "../../model/types/types.js";
import { quoted } from "../../util/errors.js";
import { childrenConversion, converted, plainConversion, type Conversion } from "../sql/conversion.js";
import { tag } from "../sql/places.js";

/** SQL for a string as the limit stores it. For one that does not fit, it gives `otherwise`. */
export function fittedText(sql: string, { kind, length }: TextLimit, otherwise = sql): string {
  const fitted = kind === "char" ? `rpad(${sql}, ${length}, ' ')` : sql;
  return `CASE WHEN length(${sql}) > ${length} THEN ${otherwise} ELSE ${fitted} END`;
}

/**
 * SQL for a column with every string in it fitted to its limit, or undefined if it has no limits. `refuse` gives SQL that
 * fails with a complaint about the row.
 */
export function fittedColumn(sql: string, column: Field, refuse: (complaint: string) => string): string | undefined {
  const conversionOf = (path: readonly Field[]): Conversion | undefined => {
    const { type, limit } = path.at(-1)!;
    const name = dottedName(path);
    const place = `column ${quoted(name)}${tag({ column: name })}`;
    if (limit) {
      const failure = refuse(`has text that is too long for the type ${limit.kind}(${limit.length}) of ${place}.`);
      return plainConversion((value) => fittedText(value, limit, failure));
    }
    const children = childrenOf(type).map((child) => conversionOf([...path, child]));
    const clash = type.kind === "map" ? refuse(`has keys in ${place} that differ only in trailing spaces.`) : undefined;
    return childrenConversion(type, children, clash);
  };
  const conversion = conversionOf([column]);
  return conversion && converted(sql, conversion);
}
