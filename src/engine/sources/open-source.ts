import { InputError } from "../../util/errors.js";
import type { FileOptions } from "./file/file-options.js";
import { QuerySource } from "./query-source.js";
import type { RowSource, SourceContext, SourceHost } from "./source.js";
import { isArrow, StreamSource } from "./stream-source.js";

/** Tells the kinds of source apart. Nothing is read yet. The readers of files are loaded on first use. */
export async function openSource(source: unknown, context: SourceContext & SourceHost): Promise<RowSource> {
  if (source instanceof QuerySource) return source;
  if (typeof source === "object" && source !== null && !ArrayBuffer.isView(source)) {
    if (isArrow(source)) return new StreamSource([source], context);
    if (Symbol.iterator in source || Symbol.asyncIterator in source) {
      return new StreamSource(source as Iterable<unknown>, context);
    }
    if ("file" in source) {
      const options = source as FileOptions;
      if (options.onlyNew) return new (await import("./new-files-source.js")).NewFilesSource(options, context);
      return new (await import("./file-source.js")).FileSource(options, context);
    }
  }
  throw new InputError("Rows must be an array or iterable of objects, Arrow data, or { file: path }.");
}
