// Gathers the public types into dist/index.d.cts, and compares them with the report in api/. --update rewrites that.
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
// Inside the project, so that the types of its dependencies are found.
const folder = resolve(mkdtempSync("dist/types-"));
try {
  execFileSync(process.execPath, [tsc, "--emitDeclarationOnly", "--noCheck", "--outDir", folder], { stdio: "inherit" });
  const compilerOptions = { target: "ES2023", module: "NodeNext", types: ["node"], strict: true, skipLibCheck: true };
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: resolve("package.json"),
    configObject: {
      projectFolder: resolve("."),
      mainEntryPointFilePath: `${folder}/index.d.ts`,
      compiler: { overrideTsconfig: { compilerOptions, files: [`${folder}/index.d.ts`] } },
      newlineKind: "lf",
      dtsRollup: { enabled: true, untrimmedFilePath: resolve("dist/index.d.cts") },
      apiReport: {
        enabled: true,
        reportFolder: resolve("api"),
        reportTempFolder: folder,
        includeForgottenExports: true,
      },
      messages: {
        compilerMessageReporting: { default: { logLevel: "error" } },
      },
    },
  });
  const { succeeded } = Extractor.invoke(config, {
    localBuild: process.argv.includes("--update"),
    printApiReportDiff: true,
    messageCallback: (message) => (message.handled = message.logLevel === "info"),
  });
  await exportAsTypesOnly("dist/index.d.cts");
  // A program's `lib` may lack this symbol. Where it has it, the two declarations merge.
  appendFileSync(
    "dist/index.d.cts",
    "declare global { interface SymbolConstructor { readonly asyncDispose: unique symbol } }\n",
  );
  // Two copies of a class with private fields would be two types, in a program that has modules of both kinds.
  writeFileSync("dist/index.d.ts", 'export * from "./index.cjs";\n');
  if (!succeeded) {
    console.error("If the change to the API is meant, and breaks no program, run: npm run api");
    process.exitCode = 1;
  }
} finally {
  rmSync(folder, { recursive: true });
}

/** API Extractor forgets `export type`, so a program could import a class that is not there when it runs. */
async function exportAsTypesOnly(file) {
  const values = await import("../dist/index.js");
  const names = [];
  const text = readFileSync(file, "utf8").replace(/^export (declare class (\w+))/gm, (whole, rest, name) =>
    name in values ? whole : names.push(name) && rest,
  );
  writeFileSync(file, `${text}export type { ${names.join(", ")} };\n`);
}
