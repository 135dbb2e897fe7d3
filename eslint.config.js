import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import tseslint from "typescript-eslint";

/** The simulator runs these layers. The rules on imports are in .dependency-cruiser.js. */
const PORTABLE = ["transaction", "formats", "parquet", "model", "util"];

export default defineConfig(
  { ignores: ["dist", ".cache"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["**/*.cjs"], rules: { "@typescript-eslint/no-require-imports": "off" } },
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { eqeqeq: "error", "no-console": "error" },
  },
  {
    files: ["src/**/*.ts"],
    ignores: ["src/util/built-ins.ts"],
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector: "BinaryExpression[operator='instanceof'][right.name=/^(Date|Error|Map|Uint8Array)$/]",
          message: "This is false for a value from another realm, as under Jest. Use util/built-ins.ts.",
        },
      ],
    },
  },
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
