import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { COMMANDS } from "../src/cli/commands.js";
import { PAGES, section } from "./support/manual.js";
import { filesIn } from "./support/tables.js";

const read = (path) => readFileSync(path, "utf8");
const all = (text, pattern) => [...new Set(Array.from(text.matchAll(pattern), (match) => match[1]))].sort();

it("the command's help is what api/ records", async () => {
  const help = COMMANDS.map((command) => command.configureHelp({ helpWidth: 160 }).helpInformation());
  await expect(help.join("\n")).toMatchFileSnapshot("../api/command.txt");
});

it("the manual has every command and flag, and gives no command a flag that it lacks", () => {
  const [reference, manual] = [read("docs/reference/command.md"), PAGES.map(read).join("\n")];
  expect(all(reference, /^varve ([a-z-]+)/gm)).toEqual(COMMANDS.map((command) => command.name()).sort());
  for (const command of COMMANDS) {
    const flags = command.options.map(({ long }) => long);
    expect(all(manual, /(--[a-z-]+)/g)).toEqual(expect.arrayContaining(flags));
    const usage = new RegExp(`^varve ${command.name()} .*`, "m").exec(reference)[0];
    expect(flags).toEqual(expect.arrayContaining(all(usage, /(--[a-z-]+)/g)));
  }
});

it("the manual has every error code, and every variable of the environment", () => {
  expect(all(section("docs/reference/errors.md", "Errors"), /^\| `([A-Z_]+)`/gm)).toEqual(
    all(read("src/util/errors.ts"), /"([A-Z_]+)"/g),
  );
  const variables = /\b(VARVE_(?!VERSION)[A-Z_]+)/g;
  expect(all(read("docs/reference/settings.md"), variables)).toEqual(all(filesIn("src").map(read).join(), variables));
});

it("every link in the manual leads to a file, and to a heading that it has", () => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const broken = PAGES.flatMap((page) =>
    all(read(page), /\]\((?!https?:)([^)]+)\)/g).filter((link) => {
      const [file, anchor] = link.split("#");
      const target = file ? join(dirname(page), file) : page;
      return (
        !existsSync(target) ||
        (anchor &&
          !all(read(target), /^#+ (.*)/gm)
            .map(anchorOf)
            .includes(anchor))
      );
    }),
  );
  expect(broken).toEqual([]);
});

it("the manual's index leads to every page", () => {
  const linked = all(read("docs/README.md"), /\]\(([^)]+\.md)\)/g).map((link) => `docs/${link}`);
  expect(["README.md", "docs/README.md", ...linked].sort()).toEqual(PAGES.toSorted());
});

it("every export has a doc comment, and so has every method of a class", () => {
  const report = read("api/varve.api.md");
  expect(all(report, /\(undocumented\)\nexport (?!namespace)\w+ (\w+)/g)).toEqual([]);
  const classes = all(report, /^((?:export )?(?:abstract )?class [^]*?^})/gm);
  expect(classes.length).toBeGreaterThan(10);
  expect(all(classes.join(), /\(undocumented\)\n +([\w[\].]+)[(<]/g)).toEqual([]);
});
