import { isStructField } from "../../../model/types/schema.js";
import type { Field } from "../../../model/types/types.js";
import { SPARK_SQL, type LexicalRules } from "../../../util/sql-dialects.js";
import { lexemeAt, unquote } from "../../../util/sql-lexer.js";

/** Missing a column is worse than reporting an extra one, so numbers and the words of a comment count as names too. */
const ANY_NAME: LexicalRules = {
  ...SPARK_SQL,
  patterns: { ...SPARK_SQL.patterns, space: /\s+/y, number: undefined, word: /[\p{L}\p{N}_]+/uy },
};

/**
 * Whether a Spark SQL expression may refer to this column, its children or its parents. A keyword of the same name
 * counts.
 */
export function mentions(expression: string, path: readonly Field[]): boolean {
  // Spark steps through lists and maps without naming their children.
  const own = path.filter((_, index) => isStructField(path, index));
  return dottedNames(expression).some((names) =>
    own.slice(0, names.length).every((field, index) => field.name.toLowerCase() === names[index]),
  );
}

/** The parts of each name such as `a.b.c`, in lower case. The names of functions are left out. */
function dottedNames(expression: string): string[][] {
  const found: string[][] = [];
  let previous: "name" | "dot" | undefined;
  // This reads on past a quote that is never closed, which may be an apostrophe in a comment.
  for (let start = 0; start < expression.length;) {
    const { kind, text } = lexemeAt(expression, start, ANY_NAME);
    start += text.length;
    if (kind === "word" || kind === "name") {
      if (previous !== "dot") found.push([]);
      found.at(-1)!.push((kind === "name" ? unquote(text) : text).toLowerCase());
      previous = "name";
    } else if (kind !== "space") {
      if (previous === "name" && text === "(") found.pop();
      previous = previous === "name" && text === "." ? "dot" : undefined;
    }
  }
  return found;
}
