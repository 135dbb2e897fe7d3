import { defineScript } from "../../../duckdb/script-function.js";

const raise = defineScript((message) => {
  throw new Error(message!);
});

const [OPENING, CLOSING] = `list_extract([NULL], CAST(${raise("\0")} AS INTEGER))`.split("\0") as [string, string];

/**
 * DuckDB takes `error` for volatile, and so refuses it in a window's keys. This is the SQL with a script that throws in
 * place of each. Taking the result from a list of nulls lets it stand for a value of any type.
 */
export function withoutErrorCalls(sql: string): string {
  const closings: string[] = [];
  return sql.replace(/'[^']*'|"[^"]*"|\berror\(|[()]/g, (piece) => {
    if (piece === ")") return closings.pop()!;
    if (piece === "(" || piece === "error(") closings.push(piece === "(" ? ")" : CLOSING);
    return piece === "error(" ? OPENING : piece;
  });
}
