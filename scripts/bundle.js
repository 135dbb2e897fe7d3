// Bundles the source and most dependencies into dist/. Loading hundreds of small modules would be most of a cold start,
// and the cloud SDKs are twenty times as large installed as the parts of them that Varve uses.
//
// Invariant: the result is plain ES modules, which call no `require` and never ask where they are. A service can
// therefore bundle them again, in either module format.
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { builtinModules } from "node:module";
import { resolve } from "node:path";
import { build } from "rolldown";
import { esmExternalRequirePlugin } from "rolldown/plugins";
import { minifySync } from "rolldown/utils";
import { thirdPartyNotices } from "./notices.js";
import { patchDependencies } from "./patches.js";

/** What users install with Varve: DuckDB and SQLite are native, and Arrow's classes and types are shared with their programs. */
const installed = Object.keys(JSON.parse(readFileSync("package.json", "utf8")).dependencies);

/**
 * What a short program loads, by the modules that it imports first. Left alone, the bundler would cut these into some sixty
 * chunks, by which other lazy modules share them, and Node takes about a millisecond for each.
 */
const PARTS = {
  core: ["src/index.ts"],
  delta: ["src/formats/delta/factory.ts"],
  iceberg: ["src/formats/iceberg/factory.ts"],
  files: ["src/engine/sources/new-files-source.ts"],
  sql: ["src/sql/lake.ts", "src/sql/session/open-warehouse.ts"],
};

// A module that was renamed or removed must not linger in the package.
rmSync("dist", { recursive: true, force: true });
const page = await bundlePage();
const { output } = await build({
  input: { index: "src/index.ts", postgres: "src/postgres/index.ts", "cli/main": "src/cli/main.ts" },
  platform: "node",
  // The page's files are part of a module, since no module may look for a file beside itself.
  transform: { define: { PAGE_FILES: JSON.stringify(page.files) } },
  preserveEntrySignatures: "allow-extension",
  // Unused code can be dropped only from a package's ES modules.
  resolve: { mainFields: ["module", "main"], conditionNames: ["module", "node", "import", "default"] },
  plugins: [
    patchDependencies(),
    importInstalled(),
    useGlobalProcess(),
    shrinkDependencies(),
    esmExternalRequirePlugin({
      external: [/^node:(?!process$)/, ...builtinModules.filter((name) => name !== "process")],
    }),
  ],
  output: {
    dir: "dist",
    chunkFileNames: "chunks/[name].js",
    keepNames: true,
    comments: false,
    polyfillRequire: false,
    codeSplitting: { groups: [{ name: chunkByParts(), debugName: "parts", includeDependenciesRecursively: false }] },
  },
});
chmodSync("dist/cli/main.js", 0o755);
writeFileSync(
  "dist/THIRD-PARTY.txt",
  thirdPartyNotices([...output, ...page.output].flatMap((chunk) => chunk.moduleIds ?? [])),
);

/** The script and the styles of `varve ui`. */
async function bundlePage() {
  const { output } = await build({
    input: "src/ui/page/main.tsx",
    platform: "browser",
    tsconfig: "src/ui/page/tsconfig.json",
    write: false,
    output: { minify: true },
  });
  const sheets = ["node_modules/uplot/dist/uPlot.min.css", "src/ui/page/styles.css"];
  return {
    output,
    files: { script: output[0].code, styles: sheets.map((path) => readFileSync(path, "utf8")).join("\n") },
  };
}

/** Leaves the installed packages out. Where bundled CommonJS requires one, as DuckDB's client does, it is imported. */
function importInstalled() {
  return {
    name: "import-installed",
    resolveId: {
      filter: { id: installed.map((name) => new RegExp(`^${name}(/|$)`)) },
      handler: (id, _, { kind }) => (kind === "require-call" ? `\0required:${id}` : { id, external: true }),
    },
    load: {
      filter: { id: /^\0required:/ },
      handler: (id) => `import all from "${id.split(":")[1]}"; export { all as "module.exports" };`,
    },
  };
}

/** Importing `node:process` reads each of its properties, which opens the host's standard input. */
function useGlobalProcess() {
  return {
    name: "use-global-process",
    resolveId: { filter: { id: /^(node:)?process$/ }, handler: () => "\0process" },
    load: { filter: { id: /^\0process$/ }, handler: () => "module.exports = process;" },
  };
}

/**
 * Minifies the large chunks that are nearly all dependencies, such as the cloud SDKs. Varve's own code stays readable in a
 * stack trace. The comments that name each package are kept, at the top.
 */
function shrinkDependencies() {
  return {
    name: "shrink-dependencies",
    generateBundle(_, chunks) {
      for (const chunk of Object.values(chunks)) {
        const own = Object.entries(chunk.modules).filter(([id]) => id.startsWith(resolve("src")));
        const ownLength = own.reduce((sum, [, { renderedLength }]) => sum + renderedLength, 0);
        if (chunk.code.length < 50_000 || ownLength > chunk.code.length / 5) continue;
        const packages = new Set(chunk.code.match(/^\/\/.*node_modules\/(@[^/]+\/)?[^/]+\//gm));
        const options = { module: true, compress: false, mangle: { toplevel: false, keepNames: true } };
        const { code, errors } = minifySync(chunk.fileName, chunk.code, options);
        if (errors.length > 0) throw new Error(errors[0].message);
        chunk.code = [...packages, code].join("\n");
      }
    },
  };
}

/**
 * Names a module's chunk by the `PARTS` that need it: "delta-iceberg" has what only those two share. Whatever the library
 * loads at once is in "core". A module that no part needs is left to the bundler.
 */
function chunkByParts() {
  let needs;
  const closureOf = (files, graph) => {
    const ids = new Set(files.map((file) => resolve(file)));
    for (const id of ids) graph.getModuleInfo(id).importedIds.forEach((next) => ids.add(next));
    return ids;
  };
  return (id, graph) => {
    needs ??= Object.entries(PARTS).map(([name, files]) => [name, closureOf(files, graph)]);
    const names = needs.flatMap(([name, ids]) => (ids.has(id) ? name : []));
    return names[0] === "core" ? "core" : names.join("-") || null;
  };
}
