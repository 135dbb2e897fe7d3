import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { runJob } from "./job.js";
import { NODES, PROJECT, succeed } from "./support.js";

it.each(NODES)("from a packed file, the library and the command run on $name", ({ node }) => runJob(PROJECT, node));

it("the newest Node is a later one", async () => {
  const [own, newest] = await Promise.all(NODES.map(({ node }) => succeed(".", node, "--version")));
  expect(parseInt(newest.slice(1))).toBeGreaterThanOrEqual(Math.max(24, parseInt(own.slice(1))));
});

it("the package holds the bundle, its types and the licences", () => {
  const files = readdirSync(join(PROJECT, "node_modules/varve"), { recursive: true });
  expect(files.filter((name) => !/^(node_modules|dist\/chunks\/[\w-]+\.c?js$)/.test(name)).sort()).toEqual([
    "LICENSE",
    "README.md",
    "dist",
    "dist/THIRD-PARTY.txt",
    "dist/chunks",
    "dist/cli",
    "dist/cli/main.js",
    "dist/index.cjs",
    "dist/index.d.cts",
    "dist/index.d.ts",
    "dist/index.js",
    "package.json",
  ]);
});
