import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, it } from "vitest";
import { run } from "../support/command.js";
import { FORMATS, tempFolder } from "../support/tables.js";

async function succeed(cwd, program, ...args) {
  const result = await run(program, args, { cwd });
  expect(result, result.stderr).toMatchObject({ status: 0 });
  return result.stdout;
}

const WAYS = {
  "a packed file": async () => {
    const folder = tempFolder();
    await succeed(".", "npm", "pack", "--pack-destination", folder);
    return join(folder, readdirSync(folder)[0]);
  },
  // This is what is committed, not the work tree.
  "a git URL": () => `git+${pathToFileURL(resolve("."))}`,
};

it.each(Object.keys(WAYS))("installed from %s, the library and the command run the job", async (way) => {
  const project = tempFolder();
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  await succeed(project, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", await WAYS[way]());

  copyFileSync("examples/tour.js", join(project, "tour.js"));
  const counts = (await succeed(project, process.execPath, "tour.js")).match(/(?<=version \d: )\d+/g);
  expect(counts).toEqual(FORMATS.flatMap(() => ["100", "150", "150", "145"]));

  writeFileSync(join(project, "rows.csv"), "id,name\n1,Ada\n2,Grace\n3,Edsger\n");
  const varve = (...args) => succeed(project, join(project, "node_modules/.bin/varve"), ...args);
  for (const format of FORMATS) {
    await varve("write", format, "rows.csv", "--format", format);
    await varve("update", format, "--set", "name = upper(name)", "--where", "id = 1");
    await varve("delete", format, "--where", "id > 1");
    expect(await varve("scan", format, "--json")).toBe('{"id":1,"name":"ADA"}\n');
    expect(await varve("history", format)).toMatch(/delete.*\n.*update.*\n.*append/);
  }
});
