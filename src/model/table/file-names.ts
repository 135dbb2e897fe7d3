// Neither format records who wrote a data file, so Varve tells its own by their names.

/** Iceberg's layout for object storage puts a hash and a hyphen before the name. */
const OWN_NAME = /(?:^|[/-])part-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:\.([^/]+))?\.parquet$/;

/** The name of a data file that Varve writes. A compaction records its work in the `tag`. */
export function dataFileName(uuid: string, tag?: string): string {
  return `part-${uuid}${tag ? `.${tag}` : ""}.parquet`;
}

/** Undefined unless the path ends in a name from `dataFileName`. */
export function parseDataFileName(path: string): { readonly tag: string | undefined } | undefined {
  const match = OWN_NAME.exec(path);
  return match ? { tag: match[1] } : undefined;
}
