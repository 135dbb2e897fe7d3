import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { run } from "../support/command.js";
import { PAGES } from "../support/manual.js";
import { PROJECT, typeErrors } from "./support.js";

const TUTORIAL = "docs/tutorial.md";

const samplesOf = (page) =>
  Array.from(readFileSync(page, "utf8").matchAll(/^```(.*)\n([^]*?)^```$/gm), ([, language, text], index) => ({
    name: `${page.replace(/\W/g, "-")}-${index + 1}`,
    language,
    text,
  }));
const SAMPLES = PAGES.flatMap(samplesOf);

/** The lines with which the manual's index says to start a sample that does not open its own table. */
const [{ text: OPENING }] = samplesOf("docs/README.md");
const programOf = ({ text }) => (text.includes('from "varve') ? text : OPENING + text);

/** CI itself runs the scripts of a clone, and a sample with an address needs a server. */
const isRunnable = ({ language, text }) =>
  ["ts", "sh", "sql"].includes(language) && !text.startsWith("npm ") && !text.includes("://");

it("every block of the manual is checked below, or is a grammar, a diagram or an interactive command", () => {
  expect(new Set(SAMPLES.map(({ language }) => language))).toEqual(new Set(["ts", "sh", "sql", "text", "mermaid"]));
});

it("the manual names only scripts that the package has", () => {
  const { scripts } = JSON.parse(readFileSync("package.json", "utf8"));
  const named = PAGES.flatMap((page) => [...readFileSync(page, "utf8").matchAll(/npm run ([\w:]+)/g)]);
  expect(Object.keys(scripts)).toEqual(expect.arrayContaining(named.map(([, name]) => name)));
});

it("the TypeScript in the manual compiles", () => {
  const programs = SAMPLES.filter(({ language }) => language === "ts").map((it) => [`${it.name}.ts`, programOf(it)]);
  const wrong = `${OPENING}await orders.apend([]);`;
  expect(typeErrors({ ...Object.fromEntries(programs), "wrong.ts": wrong })).toEqual([
    expect.stringMatching(/wrong\.ts.*apend/),
  ]);
});

describe("after the tutorial", () => {
  const [folder, saved] = [join(PROJECT, "manual"), join(PROJECT, "manual-after-tutorial")];
  const PATH = join(PROJECT, "node_modules/.bin") + delimiter + process.env.PATH;
  const options = { cwd: folder, env: { ...process.env, PATH, NODE_EXTRA_CA_CERTS: "" } };

  function start(sample) {
    if (sample.language === "sh") return run("bash", ["-eo", "pipefail", "-c", sample.text], options);
    if (sample.language === "sql") return run("varve", ["sql", "--warehouse", "lake", sample.text], options);
    writeFileSync(join(folder, "sample.mjs"), programOf(sample));
    return run(process.execPath, ["sample.mjs"], options);
  }

  async function follow(page) {
    for (const sample of samplesOf(page).filter(isRunnable)) {
      const result = await start(sample);
      expect(result, `${sample.text}\n${result.stderr}`).toMatchObject({ status: 0 });
    }
  }

  beforeAll(async () => {
    mkdirSync(folder);
    await follow(TUTORIAL);
    cpSync(folder, saved, { recursive: true, preserveTimestamps: true });
  });

  it.each(PAGES.filter((page) => page !== TUTORIAL && samplesOf(page).some(isRunnable)))(
    "the samples of %s run in order",
    async (page) => {
      // An Iceberg table records its path, so every page gets its copy in the same place.
      rmSync(folder, { recursive: true });
      cpSync(saved, folder, { recursive: true, preserveTimestamps: true });
      await follow(page);
    },
  );
});
