import type { TableConfiguration } from "../../../model/table/configuration.js";
import { joinLocation } from "../../../storage/location.js";
import type { FormatContext, TableFormat } from "../../format.js";
import { ResolvedMetadata } from "../metadata/resolved-metadata.js";
import { MetadataFolder } from "../operations/metadata-folder.js";
import { lastReadable } from "../operations/newest-file.js";

/** Takes the configuration from the newest metadata file that can be read. */
export async function lastConfiguration(
  format: TableFormat,
  { store }: FormatContext,
): Promise<TableConfiguration | undefined> {
  // Only a catalog knows which of the files in its table's folder were ever current.
  if (format.catalogName) return undefined;
  const file = await lastReadable(new MetadataFolder(store, joinLocation(format.root, "metadata")));
  return (
    file &&
    new ResolvedMetadata(file.metadata, file.metadata["current-schema-id"], format.root, file.location).configuration
  );
}
