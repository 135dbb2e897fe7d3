// A table stores defaults and generated columns in Spark's SQL. Their functions and operators are stored as they were
// typed. The default dialect quotes strings and names differently from Spark, so those are quoted again when an
// expression is stored, and strings when it is shown.
import { tokenize as readSpark } from "../../model/values/spark-tokens.js";
import { InputError } from "../../util/errors.js";
import { SPARK_SQL } from "../../util/sql-dialects.js";
import { lex } from "../../util/sql-lexer.js";
import { quoteSparkName, quoteSparkText, quoteText } from "../../util/sql-fragment.js";
import { withPosition } from "../tokens/error-positions.js";
import type { Token } from "../tokens/token.js";

/** `text` is the script that the tokens are from. */
export function storedExpression(tokens: readonly Token[], text: string): string {
  const spell = ({ kind, value, start, end }: Token): string => {
    if (kind === "value")
      throw withPosition(
        new InputError("The table keeps this expression, so write the value as a plain constant."),
        start,
      );
    if (kind === "string") return quoteSparkText(value as string);
    return kind === "name" ? quoteSparkName(value as string) : kind === "hint" ? " " : text.slice(start, end);
  };
  return tokens
    .map((token, index) => (index > 0 && tokens[index - 1]!.end !== token.start ? " " : "") + spell(token))
    .join("");
}

/** A stored expression with its strings as the default dialect writes them. */
export function withPlainStrings(expression: string): string {
  return Array.from(lex(expression, SPARK_SQL), ({ kind, text }) =>
    kind === "string" || kind === "otherString" ? quoteText(readSpark(text)[0]!.text) : text,
  ).join("");
}
