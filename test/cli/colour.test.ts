import { stripVTControlCharacters } from "node:util";
import { expect, it, onTestFinished, vi } from "vitest";
import { stylesFor } from "../../src/cli/colour.js";
import { MAIN, run } from "../support/command.js";
import { newTable, tempFolder } from "../support/tables.js";

const TERMINAL = { TERM: "xterm-256color" };

/** Runs the command with one of its streams taken for a terminal, or none. */
function varveOn(stream, args, env = {}) {
  const asTerminal = stream ? ["--import", `data:text/javascript,process.${stream}.isTTY=true`] : [];
  return run(process.execPath, [...asTerminal, MAIN, ...args], { env: { ...TERMINAL, ...env } });
}

it.each([
  [true, {}, true],
  [false, {}, false],
  [true, { NO_COLOR: "1" }, false],
  [true, { TERM: "dumb" }, false],
  [true, { FORCE_COLOR: "0" }, false],
  [false, { FORCE_COLOR: "1" }, true],
  [true, { FORCE_COLOR: "1", TERM: "dumb" }, true],
  [true, { FORCE_COLOR: "1", NO_COLOR: "1" }, false],
])("with isTTY %s and %j, colour is %s", (isTTY, variables, coloured) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const unset = { NO_COLOR: undefined, FORCE_COLOR: undefined, NODE_DISABLE_COLORS: undefined, CI: undefined };
  for (const [name, value] of Object.entries({ ...unset, ...TERMINAL, ...variables })) vi.stubEnv(name, value);
  expect(stylesFor({ isTTY }).error("x")).toBe(coloured ? "\x1b[31mx\x1b[39m" : "x");
});

it("styles only a table's header and nulls, moves nothing, and never styles JSON", async () => {
  const table = await newTable("delta", { n: "int", text: "string" });
  await table.append([
    { n: null, text: "NULL" },
    { n: 123456, text: null },
    { n: 1, text: "\x1b[31m日本" },
  ]);
  const scan = ["scan", table.location];
  const [terminal, pipe, json] = await Promise.all([
    varveOn("stdout", scan),
    varveOn("stderr", scan),
    varveOn("stdout", [...scan, "--json"], { FORCE_COLOR: "1" }),
  ]);
  expect(terminal.stdout.split("\n")).toEqual([
    "     \x1b[1mn\x1b[22m  \x1b[1mtext\x1b[22m",
    "------  --------------",
    "  \x1b[2mNULL\x1b[22m  NULL",
    "123456  \x1b[2mNULL\x1b[22m",
    "     1  \\u001b[31m日本",
    "",
  ]);
  expect(pipe.stdout).toBe(stripVTControlCharacters(terminal.stdout));
  expect(json.stdout).toContain('{"n":null,"text":"NULL"}');
  expect(json.stdout).not.toContain("\x1b");
});

it("colours an error only if standard error is a terminal, and escapes the argument that it quotes", async () => {
  const [terminal, pipe] = await Promise.all(["stderr", "stdout"].map((it) => varveOn(it, ["scan", "t", "--\x1b[2J"])));
  expect(terminal.stderr).toBe("\x1b[31merror:\x1b[39m unknown option '--\\u001b[2J'\n");
  expect(pipe.stderr).toBe("error: unknown option '--\\u001b[2J'\n");
});

it("gives check's verdict in green, and a failure in red", async () => {
  const { location } = await newTable("delta", { n: "int" });
  const [sound, missing] = await Promise.all([
    varveOn("stdout", ["check", location]),
    varveOn("stderr", ["check", tempFolder()]),
  ]);
  expect(sound.stdout).toBe("\x1b[32mNo damage in 1 version and 0 files.\x1b[39m\n");
  expect(missing.stderr).toContain("\x1b[31merror:\x1b[39m Table ");
});
