import { FileSource } from "../engine/sources/file-source.js";
import { NewFilesSource } from "../engine/sources/new-files-source.js";
import type { RowSource } from "../engine/sources/source.js";
import { textCauses } from "../engine/sources/text/text-causes.js";
import type { Schema } from "../model/types/types.js";
import { runtimeOf } from "../runtime/runtime.js";
import type { SignalOptions, TableOptions } from "./shared/options.js";

/** The most notes about files to show. Every file may produce one, such as for a title line, and a few are enough. */
const MAX_FILE_NOTES = 10;

export async function notesOn(
  rows: RowSource,
  schema: Schema,
  options: TableOptions & SignalOptions,
): Promise<string[]> {
  const files = rows instanceof NewFilesSource ? rows.all : rows;
  if (!(files instanceof FileSource)) return [];
  const inferred = await files.inferType();
  const readers = new Set(inferred.members?.flatMap(([, { origins = [] }]) => origins.map(({ reader }) => reader)));
  const causes = await runtimeOf(options).engine.withSession(options.signal, (session) => {
    const explain = async (): Promise<string[]> => {
      const onRows: string[] = [];
      for (const reader of readers) {
        const note = await reader.noteOnRows?.(session, schema);
        if (note !== undefined && onRows.push(note) === MAX_FILE_NOTES) break;
      }
      return [...(await textCauses(session, inferred)), ...onRows];
    };
    return files.badRows?.collect(session, explain) ?? explain();
  });
  return [...(inferred.notes ?? []).slice(0, MAX_FILE_NOTES), ...causes];
}
