import { fromUtf8, toUtf8 } from "../../../util/bytes.js";
import { stringifyJson } from "../../codecs/json.js";
import { ByteWriter } from "../avro/binary.js";
import { currentSchema, defaultSpec, type TableMetadata } from "./metadata.js";
import { printableSchema } from "./schema.js";

// Serialises and parses metadata incrementally. A commit adds one item to lists that may have thousands, so the text of
// the other items is cached, and they are neither serialised nor parsed again.

/** The lists that grow with every snapshot. */
export const HISTORY = ["snapshots", "snapshot-log"] as const;

/** The JSON of some items, each followed by a comma, and the offset at which each ends. */
interface Printed {
  readonly items: object[];
  readonly writer: ByteWriter;
  readonly ends: number[];
}

/** The list that was last serialised, keyed by its first item. */
const lists = new WeakMap<object, Printed>();
const items = new WeakMap<object, Uint8Array>();

/** The result is a view of the writer's buffer, whose earlier content is overwritten. */
export function encodeMetadata(metadata: TableMetadata, writer = new ByteWriter()): Uint8Array {
  writer.truncate(0);
  let text = "";
  const fields = { ...metadata, schemas: metadata.schemas.map(printableSchema), ...version1Fields(metadata) };
  for (const [key, value] of Object.entries(fields)) {
    if (value === undefined) continue;
    text += `${text === "" ? "{" : ","}${JSON.stringify(key)}:`;
    if ((key === "metadata-log" || HISTORY.some((name) => name === key)) && (value as object[]).length > 0) {
      writer.fixed(toUtf8(`${text}[`)).fixed(print(value as object[]).bytes.subarray(0, -1));
      text = "]";
    } else text += stringifyJson(value);
  }
  return writer.fixed(toUtf8(`${text}}`)).finish();
}

/** Version 1 has no sequence numbers, and repeats the current schema and spec for readers that do not know the lists. */
function version1Fields(metadata: TableMetadata): Record<string, unknown> {
  if (metadata["format-version"] !== 1) return {};
  return {
    "last-sequence-number": undefined,
    schema: printableSchema(currentSchema(metadata)),
    "partition-spec": defaultSpec(metadata).fields,
  };
}

/**
 * Removes the `known` items from the start of the list `key` in the text, or gives undefined if the text differs from
 * their JSON. The last known item is left in, so that the caller can verify that the right list was matched.
 */
export function withoutKnown(text: string, key: string, known: readonly object[]): string | undefined {
  if (known.length < 2) return undefined;
  const opening = `"${key}":[`;
  const start = text.indexOf(opening) + opening.length;
  if (start < opening.length) return undefined;
  const { bytes, ends } = print(known);
  const [cut, last] = [fromUtf8(bytes.subarray(0, ends.at(-2))), fromUtf8(bytes.subarray(ends.at(-2), -1))];
  const rest = text.slice(start + cut.length);
  return text.slice(start, start + cut.length) === cut && rest.startsWith(last)
    ? text.slice(0, start) + rest
    : undefined;
}

/**
 * The JSON of a list's items. The result is valid only until the next call for the same list, because one buffer is
 * reused to avoid a large allocation for each commit.
 */
function print(list: readonly object[]): { readonly bytes: Uint8Array; readonly ends: readonly number[] } {
  const printed: Printed = lists.get(list[0]!) ?? { items: [], writer: new ByteWriter(), ends: [] };
  lists.set(list[0]!, printed);
  const { writer, ends } = printed;
  let shared = 0;
  while (shared < list.length && list[shared] === printed.items[shared]) shared++;
  printed.items.length = ends.length = shared;
  writer.truncate(ends.at(-1) ?? 0);
  for (const item of list.slice(shared)) {
    const bytes = items.get(item) ?? toUtf8(`${stringifyJson(item)},`);
    items.set(item, bytes);
    ends.push(writer.fixed(bytes).length);
    printed.items.push(item);
  }
  return { bytes: writer.finish(), ends };
}
