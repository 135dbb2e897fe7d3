import { readdirSync, readFileSync } from "node:fs";

export const PAGES = [
  "README.md",
  ...readdirSync("docs", { recursive: true }).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];

/** The text under a second-level heading of a page. */
export function section(page, heading) {
  const sections = readFileSync(page, "utf8").split(/^## /m);
  return sections.find((text) => text.startsWith(`${heading}\n`));
}
