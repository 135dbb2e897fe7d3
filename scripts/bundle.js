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

// A module that was renamed or removed must not linger in the package.
rmSync("dist", { recursive: true, force: true });
const { output } = await build({
  input: { index: "src/index.ts", postgres: "src/postgres/index.ts", "cli/main": "src/cli/main.ts" },
  platform: "node",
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
    // Left alone, all that the library loads at once is cut into dozens of chunks, by which lazy parts share it.
    codeSplitting: { groups: [{ name: coreUnlessCommand(), debugName: "core", tags: ["$initial"] }] },
  },
});
chmodSync("dist/cli/main.js", 0o755);
writeFileSync("dist/THIRD-PARTY.txt", thirdPartyNotices(output.flatMap((chunk) => chunk.moduleIds ?? [])));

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
        if (chunk.code.length < 100_000 || ownLength > chunk.code.length / 5) continue;
        const packages = new Set(chunk.code.match(/^\/\/.*node_modules\/(@[^/]+\/)?[^/]+\//gm));
        const options = { module: true, compress: false, mangle: { toplevel: false, keepNames: true } };
        const { code, errors } = minifySync(chunk.fileName, chunk.code, options);
        if (errors.length > 0) throw new Error(errors[0].message);
        chunk.code = [...packages, code].join("\n");
      }
    },
  };
}

/** Names the chunk "core" for a module, unless only the command needs it. */
function coreUnlessCommand() {
  let library;
  return (id, graph) => {
    if (!library) {
      library = new Set([resolve("src/index.ts")]);
      for (const each of library) graph.getModuleInfo(each)?.importedIds.forEach((next) => library.add(next));
    }
    const isOwn = id.startsWith(resolve("src")) && !id.startsWith(resolve("src/cli"));
    return isOwn || library.has(id) ? "core" : null;
  };
}
