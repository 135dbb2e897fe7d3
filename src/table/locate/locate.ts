import type { FormatName, TableFormat } from "../../formats/format.js";
import { MIRROR_FOLDER } from "../../formats/mirror.js";
import type { FormatProvider } from "../../formats/provider.js";
import { DEFAULT_FORMAT, PROVIDERS } from "../../formats/providers.js";
import { VALUE_MODES, type ValueModes } from "../../model/values/to-javascript.js";
import { InputError, quoted } from "../../util/errors.js";
import { nameOf } from "../../storage/location.js";
import { checkStorageOptions } from "../../storage/options.js";
import { assertCanWrite } from "../../storage/store.js";
import { checkRetryOptions } from "../../transaction/retries.js";
import { withCommitter, type OpenedContext, type TableContext } from "../shared/context.js";
import { checkMaintainOption } from "../shared/maintain-option.js";
import { guardMirror } from "./read-only-mirror.js";
import type { TableOptions } from "../shared/options.js";
import { runtimeOf } from "../../runtime/runtime.js";

export const TABLE_KEYS = [...Object.keys(VALUE_MODES), "retry", "storage", "catalog", "runtime", "maintain"];

/** The table at a location, in whichever format it has. */
export async function findTable(location: string, options: TableOptions): Promise<TableContext | undefined> {
  return findIn(baseContext(location, options), location);
}

/** The table at a location or, if there is none, a context in which to create one. */
export async function findOrPlace(
  location: string,
  name: FormatName | undefined,
  options: TableOptions,
): Promise<TableContext> {
  checkFormatName(name);
  const base = baseContext(location, options);
  const found = await findIn(base, location);
  if (found) return found;
  assertCanWrite(base.store);
  if (await base.store.stat(location)) throw new InputError("This is a file. A table is a folder.");
  return complete(base, (await PROVIDERS[name ?? DEFAULT_FORMAT].factory()).at(location, base));
}

async function findIn(base: BaseContext, location: string): Promise<TableContext | undefined> {
  const format = await findFormat(Object.values(PROVIDERS), base, location);
  if (!format) return undefined;
  if (nameOf(format.root) !== MIRROR_FOLDER) return complete(base, format);
  const guarded = await guardMirror({ ...base, format }, await PROVIDERS[format.name].factory(), location);
  return complete(guarded, guarded.format);
}

/** The first provider that finds a table wins, even if a later one looked at the same time. */
async function findFormat(
  [provider, ...others]: readonly FormatProvider[],
  base: BaseContext,
  location: string,
): Promise<TableFormat | undefined> {
  if (!provider) return undefined;
  let later: Promise<TableFormat | undefined> | undefined;
  const tryOthers = () => (later ??= findFormat(others, base, location));
  // A failure of the others counts only if they are needed.
  const found = await (await provider.factory()).find(location, base, () => void tryOthers().catch(() => undefined));
  return found ?? tryOthers();
}

export function checkFormatName(name: FormatName | undefined): void {
  if (name !== undefined && !Object.hasOwn(PROVIDERS, name)) {
    throw new InputError(`Unknown format ${quoted(String(name))}. Use ${Object.keys(PROVIDERS).join(" or ")}.`);
  }
}

type BaseContext = Omit<OpenedContext, "format">;

export function checkTableOptions(options: TableOptions): void {
  for (const [key, choices] of Object.entries<readonly string[]>(VALUE_MODES)) {
    const mode = options[key as keyof ValueModes];
    if (mode !== undefined && !choices.includes(mode))
      throw new InputError(`${key} must be ${choices.map(quoted).join(" or ")}.`);
  }
  checkMaintainOption(options.maintain);
  checkRetryOptions(options.retry);
  checkStorageOptions(options.storage);
}

function baseContext(location: string, given: TableOptions): BaseContext {
  const { timestamps, longs, maps, retry, storage, maintain } = given;
  const runtime = runtimeOf(given);
  const options = { timestamps, longs, maps, retry, storage, maintain, runtime };
  checkTableOptions(options);
  return { ...runtime.formatContext(runtime.openStore(location, storage)), runtime, options };
}

function complete(base: BaseContext, format: TableFormat): TableContext {
  return withCommitter({ ...base, format });
}
