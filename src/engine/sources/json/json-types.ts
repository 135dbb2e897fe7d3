import { InputError } from "../../../util/errors.js";
import { MAX_SCHEMA_DEPTH } from "../../../model/types/types.js";
import type { Session } from "../../duckdb/engine.js";
import { isSmall } from "../file/file-bytes.js";
import type { ReadOptions } from "../file/file-options.js";
import { FINGERPRINT, type FileReader } from "../file/file-reader.js";
import { indexAmong } from "../text/json-members.js";
import { isJsonString, jsonString, jsonValues } from "../text/json-text.js";
import { DATE_TESTS, NUMBER_TESTS, type Kind, type Tests } from "../infer/kinds.js";
import type { InferredType } from "../infer/inferred-type.js";
import { standardDate, bindOnce } from "../text/text-format.js";
import { profileKinds, type Values } from "../infer/profile-columns.js";

// Infers the type of a file of JSON objects, one level of nesting at a time, however many columns the level has.

/** An object with more different keys than this is taken for a map. */
const MAX_KEYS = 1000;
const MAX_COLUMNS = 10_000;
/** Each level's query contains those of the levels above it, so every few levels are kept in a table. */
const LEVELS_IN_A_QUERY = 4;

/** An inferred type that is filled in when the level below it has been read. */
type Draft = { -readonly [Key in keyof InferredType]: InferredType[Key] };

/** `objects` is a query for the text of each object, as `json`, and its fingerprint. */
export async function inferObjects(
  session: Session,
  objects: string,
  reader: FileReader,
  { dateFormat }: ReadOptions,
): Promise<InferredType> {
  const { name, head } = reader.file;
  if (depthOf(head) > MAX_SCHEMA_DEPTH + 1) refuseDepth(name);
  // Nested objects and braces in strings make this too small, which only makes the sample larger.
  const rowLength = head.length / head.split("{").length;
  const tests = jsonTests(dateFormat);
  const root: Draft = { kinds: ["object"] };
  // The objects and arrays of the level, by id, and a query for them as `parent` and `json`.
  let parents = new Map([[0, root]]);
  let sql = `SELECT 0 AS parent, json, ${FINGERPRINT} FROM (${objects})`;
  // The same query without temporary tables, so that another session can run it.
  let lasting = sql;
  for (let depth = 1; parents.size > 0; depth++) {
    if (depth > MAX_SCHEMA_DEPTH) refuseDepth(name);
    if (depth % LEVELS_IN_A_QUERY === 0) {
      const table = session.newName();
      await session.run(`CREATE OR REPLACE TEMPORARY TABLE ${table} AS ${sql}`);
      sql = `FROM ${table}`;
    }
    const children = await childrenOf(session, sql, parents, depth === 1 ? MAX_COLUMNS : MAX_KEYS);
    if (!root.members) throw new InputError(`${name} has over 10,000 different keys. Give the table a schema.`);
    const valuesIn = (rows: string): Values => ({
      few: isSmall(reader.file),
      rowLength,
      sql: (_, limit) => valuesOf(`FROM (${rows}) ${limit}`, children),
    });
    const probes = children.map((_, id) => ({ id, prepare: (value: string) => `nullif(${value}, 'null')`, tests }));
    const profiles = await profileKinds(session, valuesIn(sql), probes);
    const [values, lastingValues] = [valuesIn(sql), valuesIn(lasting)];
    const below = new Map<number, Draft>();
    profiles.forEach((profile, id) => {
      const kinds = profile.kinds.join();
      const origin = { reader, values: lastingValues, probe: probes[id]!, isPlainText: kinds === "text" };
      const inferred = Object.assign(children[id]!.inferred, profile, { origins: [origin] });
      if (kinds === "object" || kinds === "array") below.set(id, inferred);
    });
    const next = (level: Values): string => {
      const isParent = `[${children.map((_, id) => Number(below.has(id))).join(", ")}][id + 1] = 1`;
      return `SELECT id AS parent, value AS json, ${FINGERPRINT} FROM (${level.sql([], "")} OFFSET 0) WHERE ${isParent} AND value <> 'null'`;
    };
    if (below.size > 0) [sql, lasting] = [next(values), next(lastingValues)];
    parents = below;
  }
  return root;
}

function refuseDepth(name: string): never {
  throw new InputError(`${name} is nested more than ${MAX_SCHEMA_DEPTH} deep. Give the table a schema.`);
}

/** The deepest nesting of brackets, counting any array around all the rows. It refuses a too deep file early. */
function depthOf(json: string): number {
  let [depth, deepest, inString] = [0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === "\\") at++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === "[" || character === "{") deepest = Math.max(deepest, ++depth);
    else if (character === "]" || character === "}") depth--;
  }
  return deepest;
}

/** The elements of an array, or one key of an object. */
interface Child {
  readonly parent: number;
  readonly key: string | undefined;
  readonly inferred: Draft;
}

/**
 * Lists the children of each parent: an array's element, or an object's members in order of first appearance. An object
 * with more than `most` keys gets none.
 */
async function childrenOf(
  session: Session,
  sql: string,
  parents: ReadonlyMap<number, Draft>,
  most: number,
): Promise<Child[]> {
  const keys = new Map([...parents.keys()].map((parent) => [parent, [] as string[]]));
  if ([...parents.values()].some(({ kinds }) => kinds.includes("object"))) {
    const numbered = `SELECT *, row_number() OVER () AS n FROM (${sql})`;
    const lists = `SELECT parent, json_keys(json) AS keys, min(n) AS n FROM (${numbered}) GROUP BY ALL`;
    const each = `SELECT parent, unnest(keys) AS key, [n, generate_subscripts(keys, 1)] AS place FROM (${lists})`;
    const rank = "row_number() OVER (PARTITION BY parent ORDER BY min(place))";
    const found = await session.json(
      `SELECT parent, key, ${rank} AS rank FROM (${each}) GROUP BY parent, key QUALIFY rank <= ${most + 1} ORDER BY rank`,
    );
    for (const { parent, key } of found) keys.get(Number(parent))!.push(key as string);
  }
  return [...parents].flatMap(([parent, owner]): Child[] => {
    if (owner.kinds.includes("array")) return [{ parent, key: undefined, inferred: (owner.element = { kinds: [] }) }];
    if (keys.get(parent)!.length > most) return [];
    const members = keys.get(parent)!.map((key) => ({ parent, key, inferred: { kinds: [] } }));
    owner.members = members.map(({ key, inferred }) => [key.trim(), inferred]);
    // A key with a NUL can name no column, so its values decide nothing.
    return members.filter(({ key }) => !key.includes("\0"));
  });
}

/** A query for the values inside the parents. The `id` of each is its index among the children. */
function valuesOf(parents: string, children: readonly Child[]): string {
  const [inObjects, inArrays] = [jsonValues("json", "object"), jsonValues("json", "array")];
  const items = children.every(({ key }) => key !== undefined)
    ? inObjects
    : `CASE WHEN prefix(json, '{') THEN ${inObjects} ELSE ${inArrays} END`;
  const entries = `SELECT parent, unnest(json_keys(json)) AS key, unnest(${items}) AS value, ${FINGERPRINT} FROM (${parents})`;
  const paths = children.map(({ parent, key }) => (key === undefined ? `${parent}` : `${parent}:${key}`));
  return `SELECT ${indexAmong("concat(parent, ':' || key)", paths)} AS id, value, ${FINGERPRINT} FROM (${entries})`;
}

function jsonTests(dateFormat: string | undefined): Tests<Kind> {
  const ofContent = (json: string, test: (text: string) => string): string =>
    dateFormat ? bindOnce(standardDate(jsonString(json), { dateFormat }), test) : test(`${json}[2:-2]`);
  return [
    ...DATE_TESTS.map(
      ([kind, test]) =>
        [kind, (json: string) => `CASE WHEN ${isJsonString(json)} THEN ${ofContent(json, test)} END`] as const,
    ),
    ...NUMBER_TESTS,
    ["boolean", (json) => `${json} IN ('true', 'false')`],
    ["object", (json) => `prefix(${json}, '{')`],
    ["array", (json) => `prefix(${json}, '[')`],
  ];
}
