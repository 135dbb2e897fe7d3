// Gathers the types of each entry point into one file. --check compares them with their report in api/, and --update
// rewrites that. A plain build does neither, so that a stale report cannot fail a user's install.
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const ENTRIES = [
  { name: "index", source: "index", report: "varve" },
  { name: "postgres", source: "postgres/index", report: "varve-postgres" },
];

const [checks, updates] = ["--check", "--update"].map((flag) => process.argv.includes(flag));
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
// Inside the project, so that the types of its dependencies are found.
const folder = resolve(mkdtempSync("dist/types-"));
try {
  execFileSync(process.execPath, [tsc, "--emitDeclarationOnly", "--noCheck", "--outDir", folder], { stdio: "inherit" });
  let succeeded = true;
  for (const entry of ENTRIES) succeeded = (await gather(entry)) && succeeded;
  if (!succeeded) {
    console.error("If the change to the API is meant, and breaks no program, run: npm run api");
    process.exitCode = 1;
  }
} finally {
  rmSync(folder, { recursive: true });
}

/** Gives whether the types agree with their report. */
async function gather({ name, source, report }) {
  const compilerOptions = { target: "ES2023", module: "NodeNext", types: ["node"], strict: true, skipLibCheck: true };
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: resolve("package.json"),
    configObject: {
      projectFolder: resolve("."),
      mainEntryPointFilePath: `${folder}/${source}.d.ts`,
      compiler: { overrideTsconfig: { compilerOptions, files: [`${folder}/${source}.d.ts`] } },
      newlineKind: "lf",
      dtsRollup: { enabled: true, untrimmedFilePath: resolve(`dist/${name}.d.cts`) },
      apiReport: {
        enabled: true,
        reportFileName: report,
        reportFolder: checks || updates ? resolve("api") : folder,
        reportTempFolder: folder,
        includeForgottenExports: true,
      },
      messages: {
        compilerMessageReporting: { default: { logLevel: "error" } },
      },
    },
  });
  const { succeeded } = Extractor.invoke(config, {
    localBuild: !checks,
    printApiReportDiff: checks,
    messageCallback: (message) => (message.handled = message.logLevel === "info"),
  });
  await exportAsTypesOnly(name);
  // A program's `lib` may lack this symbol. Where it has it, the two declarations merge.
  appendFileSync(
    `dist/${name}.d.cts`,
    "declare global { interface SymbolConstructor { readonly asyncDispose: unique symbol } }\n",
  );
  // Two copies of a class with private fields would be two types, in a program that has modules of both kinds.
  writeFileSync(`dist/${name}.d.ts`, `export * from "./${name}.cjs";\n`);
  return succeeded;
}

/** API Extractor forgets `export type`, so a program could import a class that is not there when it runs. */
async function exportAsTypesOnly(entry) {
  const [file, values] = [`dist/${entry}.d.cts`, await import(`../dist/${entry}.js`)];
  const names = [];
  const text = readFileSync(file, "utf8").replace(/^export (declare class (\w+))/gm, (whole, rest, name) =>
    name in values ? whole : names.push(name) && rest,
  );
  writeFileSync(file, `${text}export type { ${names.join(", ")} };\n`);
}
