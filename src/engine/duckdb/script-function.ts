import { DuckDBScalarFunction, LIST, VARCHAR, type DuckDBConnection } from "@duckdb/node-api";
import { newField } from "../../model/schema/schema-spec.js";
import type { Type } from "../../model/types/types.js";
import { readChunk } from "./vectors/read-vectors.js";

/** A function from text to text, for what SQL cannot work out exactly. It runs on the main thread, row by row. */
export type Script = (...values: (string | null)[]) => string | null;

const scripts: Script[] = [];

/**
 * Registers a script, and returns a function that writes the SQL for a call of it. That function's arguments are SQL
 * expressions of type text. Call this once for each script, when its module loads.
 */
export function defineScript(script: Script): (...values: string[]) => string {
  const id = scripts.push(script) - 1;
  return (...values) => `varve_script(['${id}', ${values.join(", ")}])`;
}

const TEXTS: Type = { kind: "list", element: newField("element", { kind: "string" }) };

export function registerScripts(connection: DuckDBConnection): void {
  connection.registerScalarFunction(
    DuckDBScalarFunction.create({
      name: "varve_script",
      parameterTypes: [LIST(VARCHAR)],
      returnType: VARCHAR,
      mainFunction(_, input, output) {
        const calls = readChunk(input.chunk, [TEXTS]).columns[0] as (string | null)[][];
        calls.forEach(([id, ...values], row) => output.setItem(row, scripts[Number(id)]!(...values)));
        output.flush();
      },
    }),
  );
}
