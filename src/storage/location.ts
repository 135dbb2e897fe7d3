import { UnsupportedError } from "../util/errors.js";

const SCHEME = /^([a-z][a-z0-9+.-]+):/i;

/** `s3` for `s3://bucket/key`; undefined for a plain path. */
export function schemeOf(location: string): string | undefined {
  return SCHEME.exec(location)?.[1]!.toLowerCase();
}

export function isAbsolute(location: string): boolean {
  return location.startsWith("/") || schemeOf(location) !== undefined;
}

/** Turns `file:/a`, `file:///a` and `/a/` into the plain path `/a`. Percent escapes are not decoded. */
export function normalizeLocation(location: string): string {
  const plain = location.replace(/^file:(\/\/(localhost)?)?(?=\/)/i, "");
  let end = plain.length;
  while (end > 1 && plain[end - 1] === "/") end--;
  return plain.slice(0, end);
}

/** For comparing: it makes `s3a:` (Hadoop's scheme) the same as `s3:`, and `abfs:` (without TLS) as `abfss:`. */
export function plainLocation(location: string): string {
  return normalizeLocation(location).replace(/^(?:(s3)a|(abfs)s):/, "$1$2:");
}

export function isSameLocation(a: string, b: string): boolean {
  return plainLocation(a) === plainLocation(b);
}

export function joinLocation(folder: string, ...names: string[]): string {
  // Unlike `Array.join`, concatenation copies no text until the result is read, and a scan plan reads few of its paths.
  return names.reduce((path, name) => `${path}/${name}`, folder === "/" ? "" : folder);
}

/** Whether the location is the folder, or lies in it at any depth. */
export function isWithin(location: string, folder: string): boolean {
  return joinLocation(location, "").startsWith(joinLocation(folder, ""));
}

export function parentOf(location: string): string {
  return location.slice(0, location.lastIndexOf("/")) || "/";
}

export function nameOf(location: string): string {
  return location.slice(location.lastIndexOf("/") + 1);
}

export function isHttps(location: string): boolean {
  return /^https:\/\//i.test(location);
}

/** A URL as messages show it: without a user, a password or a query, which may hold a signature. */
export function withoutSecrets(url: string): string {
  return url.replace(/[?#].*/s, "").replace(/\/\/[^/]*@/, "//");
}

/** Refuses a URL where only a local file will do. */
export function checkLocalFile(path: string): void {
  const scheme = /^([a-z][a-z0-9+.-]+):\/\//i.exec(path)?.[1];
  if (scheme) throw new UnsupportedError(`A file of rows must be a local path, not a URL (${scheme}:).`);
}

/** The query of a URL, without the undefined parameters. Unlike `URLSearchParams`, it writes a space as `%20`. */
export function queryString(parameters: Readonly<Record<string, string | number | undefined>>): string {
  return Object.entries(parameters)
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${encodeURIComponent(value)}`))
    .join("&");
}
