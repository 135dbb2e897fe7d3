// The checks that must pass before anything is created. Each error names the statement that fixes the problem.

import { InputError, UnsupportedError } from "../../util/errors.js";
import type { SourceTable } from "./describe.js";
import type { Connection } from "./server.js";

const OLDEST_VERSION = 130_000;
/** From this release on, Postgres refuses to update a table whose replica identity has a column that is not published. */
const CHECKS_GENERATED_VERSION = 180_000;

interface Settings {
  readonly version: number;
  readonly level: string;
  readonly isStandby: boolean;
  readonly user: string;
  readonly mayReplicate: boolean;
  readonly database: string;
}

/** Returns the server's version, and a string that identifies the database among all servers. */
export async function checkServer(connection: Connection): Promise<Pick<Settings, "database" | "version">> {
  const [settings] = await connection.query<Settings>(`SELECT
    current_setting('server_version_num')::int AS version, current_setting('wal_level') AS level,
    pg_is_in_recovery() AS "isStandby", quote_ident(current_user) AS user,
    rolsuper OR rolreplication OR EXISTS (
      SELECT FROM pg_roles g WHERE g.rolname = 'rds_replication' AND pg_has_role(g.oid, 'USAGE')) AS "mayReplicate",
    (SELECT system_identifier FROM pg_control_system()) || '/' || current_database() AS database
    FROM pg_roles WHERE rolname = current_user`);
  const { version, level, isStandby, user, mayReplicate } = settings!;
  if (version < OLDEST_VERSION) throw new UnsupportedError("Replication needs Postgres 13 or later.");
  if (isStandby) throw new InputError("This server is a standby. Give the address of the primary.");
  if (level !== "logical") {
    throw new InputError(
      `The server's wal_level is ${level}. Run ALTER SYSTEM SET wal_level = logical; and restart Postgres.`,
    );
  }
  if (!mayReplicate) throw new InputError(`The role ${user} may not replicate. Run ALTER ROLE ${user} REPLICATION;`);
  return settings!;
}

export function checkTables(tables: readonly SourceTable[], version: number): void {
  const names = new Map(tables.map(({ oid, name }) => [oid, name]));
  for (const table of tables) {
    const { name, parts } = table;
    const twice = parts.slice(1).find(({ oid }) => names.has(oid));
    if (twice) throw new InputError(`${names.get(twice.oid)} is a partition of ${name}. Name only one of the two.`);
    for (const { kind, sqlName, isLogged } of parts) {
      if (kind !== "r" && kind !== "p")
        throw new InputError(`${sqlName} is not an ordinary table, so Postgres does not log its changes.`);
      if (kind === "r" && !isLogged)
        throw new InputError(`Postgres does not log the changes of ${sqlName}. Run ALTER TABLE ${sqlName} SET LOGGED;`);
    }
    checkAccess(table);
    checkIdentity(table, version);
  }
}

function checkAccess({ name, parts, access }: SourceTable): void {
  const { user, owner, ownerIsSuperuser, owns, reads, hidesRows } = access;
  const { sqlName } = parts[0]!;
  if (!owns) {
    // A member of a superuser's role can become that superuser.
    const remedy = ownerIsSuperuser ? `ALTER TABLE ${sqlName} OWNER TO ${user};` : `GRANT ${owner} TO ${user};`;
    throw new InputError(`Only its owner can publish ${name}. Run ${remedy}`);
  }
  if (!reads) {
    throw new InputError(
      `The role ${user} may not read ${name}. Give it USAGE on the schema, and run GRANT SELECT ON ${sqlName} TO ${user};`,
    );
  }
  if (hidesRows) throw new InputError(`Row security hides rows of ${name}. Run ALTER ROLE ${user} BYPASSRLS;`);
}

/** Publishing a table that has no replica identity would make its own updates and deletes fail. */
function checkIdentity({ name, parts, generated, shape: { key } }: SourceTable, version: number): void {
  const hasKey = (columns: readonly string[]): boolean => key.length > 0 && key.every((it) => columns.includes(it));
  const lacking = parts.filter((part) => !part.isFull && !hasKey(part.key));
  if (lacking.length > 0) {
    const remedy = lacking.map(({ sqlName }) => `ALTER TABLE ${sqlName} REPLICA IDENTITY FULL;`).join(" ");
    throw new InputError(`${name} has no key by which its changes can be applied. Add a primary key, or run ${remedy}`);
  }
  const full = parts.find(({ isFull }) => isFull);
  if (full && generated.length > 0 && version >= CHECKS_GENERATED_VERSION) {
    throw new UnsupportedError(
      `${name} has the generated column ${generated[0]}, which cannot be part of a replica identity. Give it a ` +
        `primary key of other columns, and run ALTER TABLE ${full.sqlName} REPLICA IDENTITY DEFAULT;`,
    );
  }
}
