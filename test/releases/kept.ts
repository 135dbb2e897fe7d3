import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { onTestFinished, vi } from "vitest";
import { filesIn } from "../support/tables.js";
import { LAKE, PACKED } from "./place.js";

const FOLDER = "test/releases";
const readJson = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {});

/** Every kept table, with the rows of its versions and what was saved beside it. */
export const KEPT = readdirSync(FOLDER, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .flatMap(({ name: release }) => {
    const [expected, saved] = ["expected", "saved"].map((name) => readJson(join(FOLDER, release, `${name}.json`)));
    return Object.entries(expected).map(([path, versions]) => ({ release, path, versions, saved: saved[path] ?? {} }));
  });

/** Copies a kept table into a lake, with the files that lie beside it. Gives its location. */
export function copyInto(lake, { release, path }) {
  const [top] = path.split("/");
  cpSync(join(FOLDER, release, top), join(lake, top), { recursive: true });
  for (const file of filesIn(join(lake, top)).filter((name) => name.endsWith(PACKED))) {
    writeFileSync(file.slice(0, -PACKED.length), gunzipSync(readFileSync(file)));
    rmSync(file);
  }
  return join(lake, path);
}

/** Puts a kept table back where it was written, until the running test ends. Other runs of the tests wait for the place. */
export async function putBack(kept) {
  const folder = join(LAKE, kept.path.split("/")[0]);
  const owner = `${folder}.pid`;
  const clear = () => [folder, owner].forEach((path) => rmSync(path, { recursive: true, force: true }));
  const occupy = () => {
    // A run that was killed has left its table.
    if (existsSync(owner) && !succeeds(() => process.kill(Number(readFileSync(owner, "utf8")), 0))) clear();
    mkdirSync(LAKE, { recursive: true });
    mkdirSync(folder);
    writeFileSync(owner, String(process.pid));
  };
  await vi.waitFor(occupy, { timeout: 60_000 });
  onTestFinished(() => {
    clear();
    // It goes only if it is empty.
    succeeds(() => rmdirSync(LAKE));
  });
  return copyInto(LAKE, kept);
}

function succeeds(call) {
  try {
    call();
    return true;
  } catch {
    return false;
  }
}
