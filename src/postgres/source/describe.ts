import pg from "pg";
import { formatTableName, type Name } from "../../formats/catalog.js";
import { InputError, quoted } from "../../util/errors.js";
import type { Column, Shape } from "../shape/shape.js";
import { lakeTypeOf, type BaseType } from "../shape/types.js";
import type { Connection } from "./server.js";

/** The table itself, or one of its partitions at any depth. */
export interface Part {
  readonly oid: number;
  readonly sqlName: string;
  readonly kind: string;
  readonly isLogged: boolean;
  /** Its `relfilenode`, which equals its oid until it is first rewritten or truncated. */
  readonly file: number;
  /** The transaction that made it a partition. */
  readonly attachedBy: string | null;
  /** Made by PARTITION OF, so that it never had a row outside the table. */
  readonly isBornPartition: boolean;
  /** Whether Postgres logs the whole old row of each update and delete. */
  readonly isFull: boolean;
  /** The columns of its replica identity or, if that is FULL, of its primary key. */
  readonly key: readonly string[];
}

/** A table as Postgres's catalog describes it. */
export interface SourceTable {
  readonly oid: number;
  readonly path: Name;
  readonly name: string;
  readonly sqlName: string;
  readonly isPartitioned: boolean;
  /** The table itself comes first. */
  readonly parts: readonly Part[];
  readonly shape: Shape;
  /** The names of the generated columns, which are not copied. */
  readonly generated: readonly string[];
  readonly access: {
    user: string;
    owner: string;
    ownerIsSuperuser: boolean;
    owns: boolean;
    reads: boolean;
    hidesRows: boolean;
  };
}

interface Described extends Pick<SourceTable, "parts" | "access"> {
  readonly lastNumber: number;
  readonly columns: (Omit<Column, "type"> & { readonly base: BaseType; readonly isGenerated: boolean })[] | null;
}

/** Lower ids are those of Postgres's own objects, which never change. */
const FIRST_USER_ID = 16_384;

// ATTACH PARTITION writes a new version of every column's row in pg_attribute, but none for the system column -1. So a
// column that is inherited, and was written by the same command as that one, shows a table that began as a partition.
// Nothing here locks a table, so a long ALTER TABLE holds up no other table's changes.
const DESCRIBE = `
SELECT (WITH RECURSIVE tree(oid, depth, attached) AS (
    SELECT c.oid, 0, NULL::text COLLATE "default" UNION ALL
    SELECT inhrelid, depth + 1, i.xmin::text FROM pg_inherits i JOIN tree ON inhparent = tree.oid WHERE c.relkind = 'p')
  SELECT json_build_object(
    'parts', (SELECT json_agg(json_build_object(
        'oid', p.oid::int8, 'sqlName', p.oid::regclass::text, 'kind', p.relkind, 'isLogged', p.relpersistence = 'p',
        'file', p.relfilenode::int8, 'attachedBy', attached, 'isFull', p.relreplident = 'f',
        'isBornPartition', EXISTS (SELECT FROM pg_attribute a JOIN pg_attribute s USING (attrelid)
          WHERE attrelid = p.oid AND s.attnum = -1 AND a.attinhcount > 0 AND a.xmin = s.xmin AND a.cmin = s.cmin),
        'key', ARRAY(SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid
          WHERE indrelid = p.oid AND indimmediate AND attnum = ANY (indkey[0:indnkeyatts - 1])
            AND CASE p.relreplident WHEN 'i' THEN indisreplident WHEN 'n' THEN false ELSE indisprimary END
          ORDER BY attnum)
      ) ORDER BY depth, p.oid) FROM tree JOIN pg_class p USING (oid)),
    'lastNumber', c.relnatts,
    'columns', (SELECT json_agg(json_build_object(
        'number', attnum, 'name', attname, 'typeId', atttypid::int4, 'modifier', atttypmod,
        'isGenerated', attgenerated <> '', 'version', a.xmin::text,
        'typeParts', ARRAY(WITH RECURSIVE used(id) AS (
            SELECT a.atttypid WHERE a.atttypid >= ${FIRST_USER_ID} UNION
            SELECT inside FROM used JOIN pg_type t ON t.oid = id, LATERAL (
              VALUES (typbasetype), (typelem) UNION ALL SELECT rngsubtype FROM pg_range WHERE rngtypid = id UNION ALL
              SELECT f.atttypid FROM pg_attribute f WHERE f.attrelid = typrelid) types(inside)
            WHERE inside >= ${FIRST_USER_ID})
          SELECT e.oid || '=' || enumlabel FROM used JOIN pg_enum e ON enumtypid = id UNION ALL
          SELECT id || ':' || string_agg(f.attnum::text, ',' ORDER BY f.attnum) FROM used JOIN pg_type t ON t.oid = id
            JOIN pg_attribute f ON f.attrelid = typrelid AND f.attnum > 0 AND NOT f.attisdropped GROUP BY id
          ORDER BY 1),
        'fill', (SELECT max(array_to_string(m.attmissingval, '')) FROM tree JOIN pg_attribute m ON m.attrelid = tree.oid
          WHERE m.attname = a.attname AND m.atthasmissing),
        'base', (WITH RECURSIVE base(id, modifier, arrays, step) AS (
            SELECT atttypid, atttypmod, 0, 0 UNION ALL
            SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
              CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, arrays + (typtype <> 'd')::int, step + 1
            FROM base JOIN pg_type t ON t.oid = id
            WHERE typtype = 'd' OR (typoutput = 'array_out'::regproc AND typdelim = ','))
          SELECT json_build_object('typeId', id::int4, 'modifier', modifier, 'arrays', arrays)
          FROM base ORDER BY step DESC LIMIT 1)
      ) ORDER BY attnum) FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
    'access', json_build_object(
      'user', quote_ident(current_user), 'owner', c.relowner::regrole::text, 'owns', pg_has_role(c.relowner, 'USAGE'),
      'ownerIsSuperuser', (SELECT rolsuper FROM pg_roles r WHERE r.oid = c.relowner),
      'reads', has_schema_privilege(c.relnamespace, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
      'hidesRows', row_security_active(c.oid))
  ) WHERE c.oid IS NOT NULL)::text AS json
FROM unnest($1::text[], $2::text[]) WITH ORDINALITY wanted(schema, name, place)
LEFT JOIN pg_namespace n ON nspname::text = schema
LEFT JOIN pg_class c ON relnamespace = n.oid AND relname = name::name AND relname::text = name
ORDER BY place`;

/** The tables, in the order of their names. `asText` names the columns to copy as text. */
export async function describeTables(
  connection: Connection,
  names: readonly Name[],
  asText: readonly Name[],
): Promise<SourceTable[]> {
  const values = [names.map(([schema]) => schema), names.map(([, table]) => table)];
  const rows = await connection.query<{ json: string | null }>(DESCRIBE, values);
  return names.map((path, index) => {
    const { json } = rows[index]!;
    if (json === null)
      throw new InputError(`Postgres has no table ${quoted(formatTableName(path))}.`, { code: "TABLE_NOT_FOUND" });
    const texts = asText.flatMap(([schema, table, column]) => (schema === path[0] && table === path[1] ? column! : []));
    return tableOf(path, JSON.parse(json) as Described, texts);
  });
}

function tableOf(
  path: Name,
  { parts, access, lastNumber, ...described }: Described,
  asText: readonly string[],
): SourceTable {
  const [name, root, all] = [formatTableName(path), parts[0]!, described.columns ?? []];
  const unknown = asText.find((text) => !all.some((column) => column.name === text));
  if (unknown !== undefined) throw new InputError(`${name} has no column ${quoted(unknown)}.`, { column: unknown });
  const columns = all
    .filter(({ isGenerated }) => !isGenerated)
    .map(({ number, name, typeId, modifier, fill, version, typeParts, base }): Column => {
      const type = asText.includes(name) ? "string" : lakeTypeOf(base);
      return { number, name, typeId, modifier, fill, version, typeParts, type };
    });
  const isUsable = (key: string): boolean => columns.some((it) => it.name === key && !NO_KEY_TYPES.test(it.type));
  return {
    oid: root.oid,
    path,
    name,
    sqlName: path.map(pg.escapeIdentifier).join("."),
    isPartitioned: root.kind === "p",
    parts,
    shape: {
      columns,
      key: root.key.every(isUsable) ? root.key : [],
      files: Object.fromEntries(parts.map(({ oid, file, attachedBy }) => [oid, `${file}/${attachedBy ?? ""}`])),
      lastNumber,
      copiedColumns: columns.length,
    },
    generated: all.flatMap(({ name, isGenerated }) => (isGenerated ? name : [])),
    access,
  };
}

/** The types that a keyed writer does not allow in its key. */
const NO_KEY_TYPES = /^(float|double|list)/;

/** Whether any of the tables may have rows. It goes by the size of their files. */
export async function hasRows(connection: Connection, parts: readonly Part[]): Promise<boolean> {
  if (parts.some(({ kind }) => kind !== "r")) return true;
  const sql = "SELECT 1 FROM unnest($1::oid[]) id WHERE pg_relation_size(id) > 0";
  return (await connection.query(sql, [parts.map(({ oid }) => oid)])).length > 0;
}
