import { conformedPart } from "../../engine/sources/conformed-parts.js";
import { FileSource } from "../../engine/sources/file-source.js";
import { formatNamed } from "../../engine/sources/file/file-bytes.js";
import type { SourcePart } from "../../engine/sources/source.js";
import { conformRelation } from "../../engine/sql/conform.js";
import { assignIds } from "../../model/types/schema.js";
import { isHttps, withoutSecrets } from "../../storage/location.js";
import type { ScanTasks } from "../../table/run/row-stream.js";
import { InputError } from "../../util/errors.js";
import type { Scope } from "../session/scope.js";
import type { TableName } from "../tokens/token.js";

/**
 * The rows of a path that is a file, or a folder of files, and not a table. They are read as a write reads them, so that
 * a query sees the values that a table would get.
 */
export async function readPlainFiles(scope: Scope, name: TableName): Promise<ScanTasks | undefined> {
  const file = name.parts[0]!;
  if (!name.isPath || (await isTable(scope, name))) return undefined;
  const { runtime, options } = scope.warehouse;
  const source = new FileSource({ file }, { ...runtime.sourceHost(options.storage), signal: scope.work.signal });
  const files = await source.files().catch((error: unknown) => {
    if (error instanceof InputError && error.file === file) return [];
    throw error;
  });
  if (files.length === 0) return undefined;
  const columns = assignIds(await source.inferSchema().finally(() => source.dispose()));
  const whole: SourcePart = (session) => {
    const own = source.only(files);
    session.hold({ files: [], end: () => own.dispose() });
    return own.relations(session, columns);
  };
  const parts = (await source.only(files).parts(columns)) ?? [whole];
  return {
    columns,
    parts: () => parts.map((part) => conformedPart(part, columns, (relation) => conformRelation(relation, columns))),
  };
}

async function isTable(scope: Scope, name: TableName): Promise<boolean> {
  const path = name.parts[0]!;
  if (isHttps(path)) {
    // A web server cannot be asked whether a URL is a file, and has many ways to say that no table lies below one.
    const plain = withoutSecrets(path);
    if (formatNamed(plain) === undefined || /\.metadata\.json(\.gz)?$/.test(plain)) return true;
    return (await scope.find(name).catch(() => undefined)) !== undefined;
  }
  if (await scope.find(name)) return true;
  // If delta.`path` has lost its log, its files must not be read in its place.
  const namesFormat = /^(delta|iceberg)\s*\./i.test(scope.text.slice(name.start));
  return namesFormat && formatNamed(path) === undefined;
}
