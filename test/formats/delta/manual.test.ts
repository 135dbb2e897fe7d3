import { expect, test } from "vitest";
import { FEATURES } from "../../../src/formats/delta/metadata/features.js";
import { section } from "../../support/manual.js";

test("the manual's support table says of each feature what the registry does", () => {
  const page = section("docs/reference/formats.md", "Delta Lake");
  const rows = page.match(/^\|.*/gm).slice(2);
  const documented = rows.flatMap((row) => {
    const [, names, read, write, refused] = row.split("|").map((cell) => cell.trim());
    if (write !== "yes") expect(refused, `what ${names} refuses`).not.toBe("");
    return names.split(", ").map((name) => `${name} ${read} ${write}`);
  });
  const registered = Array.from(FEATURES, ([name, { unreadable, obstacle }]) =>
    unreadable ? `\`${name}\` no no` : `\`${name}\` yes ${obstacle ? "partly" : "yes"}`,
  );
  expect(documented.sort()).toEqual(registered.sort());
});
