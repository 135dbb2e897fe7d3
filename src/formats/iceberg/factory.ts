import { UnsupportedError } from "../../util/errors.js";
import { isAbsolute, nameOf, normalizeLocation, parentOf } from "../../storage/location.js";
import type { FormatContext, TableFactory, TableFormat } from "../format.js";
import type { TableOperations } from "./operations/table-operations.js";
import { isMetadataName } from "./operations/metadata-folder.js";
import { parseMetadata } from "./metadata/metadata-parser.js";
import { PathTableOperations } from "./operations/path-table-operations.js";
import { IcebergFormat } from "./table-format.js";

/** A location is a table's folder, or one of its metadata files. */
export const icebergFactory: TableFactory = {
  async find(location, context) {
    const pinned = isMetadataName(nameOf(location)) ? await pinnedTo(location, context) : undefined;
    if (pinned) return pinned;
    const operations = new PathTableOperations(context.store, location, context.emit);
    return (await operations.exists()) ? new IcebergFormat(location, operations, context) : undefined;
  },
  at: (root, context) => new IcebergFormat(root, new PathTableOperations(context.store, root, context.emit), context),
};

async function pinnedTo(location: string, context: FormatContext): Promise<TableFormat | undefined> {
  const bytes = (await context.store.stat(location)) && (await context.store.read(location));
  if (!bytes) return undefined;
  const version = { location, metadata: parseMetadata(bytes, location) };
  const refuse = (): never => {
    throw new UnsupportedError("A table opened by a metadata file is read-only. Open its folder to write to it.");
  };
  const operations: TableOperations = { load: () => Promise.resolve(version), checkWritable: refuse, commit: refuse };
  return new IcebergFormat(rootOf(location, normalizeLocation(version.metadata.location)), operations, context);
}

/**
 * The table's folder. If the metadata file is not in a `metadata` folder, only its recorded location says where that
 * is.
 */
function rootOf(file: string, recorded: string): string {
  const folder = parentOf(file);
  if (nameOf(folder) === "metadata") return parentOf(folder);
  return isAbsolute(recorded) ? recorded : folder;
}
