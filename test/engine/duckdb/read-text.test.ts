import { expect, it } from "vitest";
import { readTexts } from "../../../src/engine/duckdb/vectors/read-text.js";

it("refuses a text that is too long for a JavaScript string, by the length in its header", () => {
  const header = new Uint8Array(Uint32Array.of(2 ** 29, 0, 0, 0).buffer);
  expect(() => readTexts(header, null, 0, 1)).toThrow(/536870912 bytes, which is more than a JavaScript string/);
});
