import { createHash } from "node:crypto";

/** A row as text that tells every type of value from every other. */
export function toText(value) {
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "string") return `'${value}'`;
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Uint8Array) return `<${value.join(" ")}>`;
  if (value instanceof Map) return `Map${toText([...value])}`;
  if (Array.isArray(value)) return `[${value.map(toText).join(", ")}]`;
  return `{${Object.entries(value)
    .map(([key, item]) => `${key}: ${toText(item)}`)
    .join(", ")}}`;
}

/** Rows as `expected.json` has them: in the order of their ids, and only as a hash if they are many. */
export function asExpected(rows) {
  const texts = rows.toSorted((a, b) => Number(a.id - b.id)).map(toText);
  return texts.length > 100 ? createHash("sha256").update(texts.join("\n")).digest("hex") : texts;
}
