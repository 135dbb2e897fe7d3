import type { FileOptions } from "../../engine/sources/file/file-options.js";
import { adoptTable } from "../../table/adopt/adopt.js";
import { InputError, isExistingTable, quoted, UnsupportedError } from "../../util/errors.js";
import type { Convert, CopyInto, LoadStatement } from "../parser/loads.js";
import { done, report, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { outsideTransaction, type Runners } from "./family.js";

export const LOAD_RUNNERS: Runners<LoadStatement> = {
  "copy-into": copyInto,
  convert: outsideTransaction("CONVERT", convert),
};

/** The options of COPY INTO, and what each is in the library. */
const FORMAT_OPTIONS = {
  ...{ header: "header", delimiter: "delimiter", sep: "delimiter", encoding: "encoding", dateFormat: "dateFormat" },
  ...{ decimal: "decimal", nullValue: "nullValue", sheet: "sheet" },
};
const COPY_OPTIONS = { mergeSchema: "mergeSchema", force: "reload", record: "record" };
const BOOLEANS = ["header", "mergeSchema", "reload"];

async function copyInto(statement: CopyInto, scope: Scope): Promise<StatementOutcome> {
  const { from, files, fileFormat, pattern } = statement;
  const { mergeSchema, ...remembering } = readOptions(statement.copyOptions, COPY_OPTIONS, "COPY_OPTIONS");
  const source = {
    file: files?.map((name) => `${from.replace(/\/+$/, "")}/${name}`) ?? from,
    glob: pattern,
    fileFormat,
    onlyNew: true,
    ...readOptions(statement.formatOptions, FORMAT_OPTIONS, "FORMAT_OPTIONS"),
    ...remembering,
  } as FileOptions;
  const table = await scope.warehouse.open(statement.table);
  const target = await (scope.executor?.handleOn(table) ?? scope.open?.joinToWrite(table) ?? table);
  const result = await target.append(source, { mergeSchema: mergeSchema === true, ...scope.work });
  const row = { filesLoaded: result.loadedFiles!.length };
  return report(result, { columns: "filesLoaded int, filesSkipped int, changedFiles list<string>", row });
}

function readOptions(
  given: Readonly<Record<string, string>>,
  known: Readonly<Record<string, string>>,
  clause: string,
): Record<string, string | boolean> {
  const read = ([key, text]: [string, string]): [string, string | boolean] => {
    const [, option] = Object.entries(known).find(([name]) => name.toLowerCase() === key.toLowerCase()) ?? [];
    if (option === undefined)
      throw new InputError(`${clause} has no option ${quoted(key)}. There are: ${Object.keys(known).join(", ")}.`);
    if (!BOOLEANS.includes(option)) return [option, text];
    if (!/^(true|false)$/i.test(text)) throw new InputError(`The option ${quoted(key)} must be 'true' or 'false'.`);
    return [option, text.toLowerCase() === "true"];
  };
  return Object.fromEntries(Object.entries(given).map(read));
}

async function convert({ format, folder, partitionSchema }: Convert, scope: Scope): Promise<StatementOutcome> {
  const [location, options] = await scope.warehouse.locate(folder);
  try {
    return report(await adoptTable(location, { ...options, format, partitionSchema, ...scope.work }));
  } catch (error) {
    if (!isExistingTable(error)) throw error;
    const table = await scope.warehouse.open(folder);
    if (table.format === format) return done(`The folder is a table in the ${format} format already.`);
    throw new UnsupportedError(
      `CONVERT takes a folder of Parquet files, and this is a table in the ${table.format} format. ` +
        "The command varve convert gives it a mirror in the other.",
    );
  }
}
