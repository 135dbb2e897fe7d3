import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import { builtinModules } from "node:module";
import tseslint from "typescript-eslint";

/** A layer imports only from the layers after it. */
const LAYERS = ["cli", "sql", "spark", "table", "transaction", "formats", "engine", "storage", "model"];
const PORTABLE = ["transaction", "formats", "model"];

function importRules(layer, files, ...extra) {
  const above = LAYERS.slice(0, LAYERS.indexOf(layer));
  const patterns = [...extra];
  if (above.length > 0) {
    patterns.push({
      regex: `^(\\.\\./)+((${above.join("|")})/|index\\.js$)`,
      message: `Imports point down: ${LAYERS.join(" > ")}.`,
    });
  }
  if (layer !== "engine") patterns.push({ regex: "^@duckdb/", message: "Only engine/ imports DuckDB." });
  if (layer !== "formats") {
    patterns.push({ regex: "formats/(delta|iceberg)/", message: "Go through the seam, formats/format.ts." });
  }
  if (PORTABLE.includes(layer)) {
    patterns.push({ regex: `^(node:.*|${builtinModules.join("|")})$`, message: `${layer}/ uses no Node built-in.` });
  }
  return { files: [files], rules: { "no-restricted-imports": ["error", { patterns }] } };
}

const notFrom = (format) => ({ regex: `/${format}/`, message: "The formats never import each other." });

export default defineConfig(
  { ignores: ["dist", ".cache"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ["src/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { eqeqeq: "error", "no-console": "error" },
  },
  LAYERS.map((layer) => importRules(layer, `src/${layer}/**/*.ts`)),
  importRules("formats", "src/formats/delta/**/*.ts", notFrom("iceberg")),
  importRules("formats", "src/formats/iceberg/**/*.ts", notFrom("delta")),
  {
    files: PORTABLE.map((layer) => `src/${layer}/**/*.ts`),
    rules: {
      "no-restricted-properties": [
        "error",
        { object: "Date", property: "now", message: "Take the time from the Environment." },
        { object: "Math", property: "random", message: "Take randomness from the Environment." },
      ],
    },
  },
);
