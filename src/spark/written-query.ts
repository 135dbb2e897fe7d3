// A query in the dialect `spark` needs no translation. Only its tables and its parameters are put in.
import type { SparkToken } from "../model/values/spark-tokens.js";
import type { WrittenQuery } from "../table/executor.js";
import { isDate, isUint8Array } from "../util/built-ins.js";
import { quoteSparkName } from "../util/sql-fragment.js";
import { refuse, sparkLiteral, sparkText } from "./translate/text.js";

/** `tables` has the SQL that stands for each of the query's tables. */
export function writtenSql({ tokens, tables: places }: WrittenQuery, tables: readonly string[]): string {
  const pieces = tokens.map(
    (token, index) => (tokens[index - 1]?.end === token.start ? "" : " ") + spell(token, index, tokens),
  );
  for (const [index, { span, alias }] of places.entries()) {
    pieces.fill("", ...span);
    pieces[span[0]] = ` ${tables[index]}${alias === undefined ? "" : ` AS ${quoteSparkName(alias)}`} `;
  }
  return pieces.join("");
}

function spell({ kind, text, value }: SparkToken, index: number, tokens: readonly SparkToken[]): string {
  if (kind === "string") return tokens[index - 1]?.kind === "string" ? ` ${sparkText(text)}` : sparkText(text);
  if (kind === "name") return quoteSparkName(text);
  if (kind === "hint") return ` /*+${text}*/ `;
  if (kind !== "value") return text;
  const before = (back: number): string | undefined =>
    tokens[index - back]?.kind === "string" ? "" : tokens[index - back]?.text.toUpperCase();
  const isInBrackets = before(2) === "IN" && before(1) === "(";
  if (!Array.isArray(value) || !(isInBrackets || before(1) === "IN")) return ` ${constant(value)} `;
  const items = Array.from(value, constant).join(", ") || refuse("An empty list after IN");
  return isInBrackets ? items : ` (${items}) `;
}

/** With the type that the value has locally. */
function constant(value: unknown): string {
  if (Array.isArray(value)) return `array(${Array.from(value, constant).join(", ")})`;
  if (typeof value === "string") return sparkText(value);
  if (isUint8Array(value)) return sparkLiteral({ kind: "binary" }, value);
  if (isDate(value)) return sparkLiteral({ kind: "timestamptz" }, BigInt(value.getTime()) * 1000n);
  if (typeof value === "number" && !Number.isSafeInteger(value)) return sparkLiteral({ kind: "double" }, value);
  return `(${String(value)})`;
}
