import { UnsupportedError } from "../util/errors.js";

const SCHEME = /^([a-z][a-z0-9+.-]+):/i;

/** `s3` for `s3://bucket/key`; undefined for a plain path. */
export function schemeOf(location: string): string | undefined {
  return SCHEME.exec(location)?.[1]!.toLowerCase();
}

export function isAbsolute(location: string): boolean {
  return location.startsWith("/") || schemeOf(location) !== undefined;
}

/** One spelling for `file:/a`, `file:///a` and `/a/`: the plain path. Nothing is decoded. */
export function normalizeLocation(location: string): string {
  const plain = location.replace(/^file:(\/\/(localhost)?)?(?=\/)/i, "");
  let end = plain.length;
  while (end > 1 && plain[end - 1] === "/") end--;
  return plain.slice(0, end);
}

/** Hadoop says `s3a:` where other engines say `s3:`, and `abfs:` is `abfss:` without TLS. */
export function isSameLocation(a: string, b: string): boolean {
  const plain = (location: string): string => normalizeLocation(location).replace(/^(?:(s3)a|(abfs)s):/, "$1$2:");
  return plain(a) === plain(b);
}

export function joinLocation(folder: string, ...names: string[]): string {
  // Joined this way, the text is not copied until somebody looks at it, and a plan looks at few of its files' paths.
  return names.reduce((path, name) => `${path}/${name}`, folder === "/" ? "" : folder);
}

export function parentOf(location: string): string {
  return location.slice(0, location.lastIndexOf("/")) || "/";
}

export function nameOf(location: string): string {
  return location.slice(location.lastIndexOf("/") + 1);
}

/** For a file of rows to load or to export, which unlike a table cannot be remote. */
export function checkLocalFile(path: string): void {
  const scheme = /^([a-z][a-z0-9+.-]+):\/\//i.exec(path)?.[1];
  if (scheme) throw new UnsupportedError(`A file of rows must be a local path, not a URL (${scheme}:).`);
}
