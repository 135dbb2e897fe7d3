import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import ts from "typescript";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

/** The text of a program in this folder. */
export const programText = (name) => readFileSync(here(name), "utf8");

/**
 * Compiles programs, given by name, against the library's public types. Gives each program's errors, with the line of
 * the program that each is about.
 */
export function compile(programs, entry = here("../../../src/index.ts")) {
  const options = {
    strict: true,
    target: ts.ScriptTarget.ES2022,
    lib: ["lib.es2023.d.ts"],
    module: ts.ModuleKind.NodeNext,
    types: ["node"],
    paths: { varve: [entry] },
  };
  const texts = new Map(Object.entries(programs).map(([name, text]) => [here(name), text]));
  const host = ts.createCompilerHost(options);
  host.readFile = (path) =>
    texts.get(path) ?? (path.includes("/node_modules/") ? ts.sys.readFile(path) : declarationsOf(path));
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseNone;
  // The public types use no other package, and the SDKs' declarations would take seconds to read.
  host.resolveModuleNameLiterals = (literals, file) =>
    literals.map(({ text }) =>
      /^(\.|varve$|apache-arrow|undici-types)/.test(text)
        ? ts.resolveModuleName(text, file, options, ts.sys)
        : { resolvedModule: undefined },
    );
  const program = ts.createProgram([...texts.keys()], options, host);
  return Object.fromEntries(
    Object.keys(programs).map((name) => {
      const file = program.getSourceFile(here(name));
      const errors = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
      return [
        name,
        errors.map(({ start, messageText }) => ({
          line: file.text.split("\n")[file.getLineAndCharacterOfPosition(start).line],
          message: ts.flattenDiagnosticMessageText(messageText, "\n"),
        })),
      ];
    }),
  );
}

/** A source file without its internal overloads, which the package's declarations leave out too. */
function declarationsOf(path) {
  return ts.sys.readFile(path)?.replace(/^ {2}\/\*\* @internal[^\n]*\*\/\n {2}\w+\([^{]*?\): Promise<Result>;\n/gm, "");
}
