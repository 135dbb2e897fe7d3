const PREFIXES = "kmgt";
const SIZE = /^(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?$/;

/** Parses a size such as `256MiB` or `1.5 GB` into bytes. Undefined if the text is not a size. */
export function parseSize(text: string): number | undefined {
  const [, count, prefix, binary] = SIZE.exec(text.trim().toLowerCase()) ?? [];
  if (count === undefined) return undefined;
  return Math.round(Number(count) * (binary ? 1024 : 1000) ** (prefix ? PREFIXES.indexOf(prefix) + 1 : 0));
}
