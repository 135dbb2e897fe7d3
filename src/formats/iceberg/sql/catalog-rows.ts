// Reads and changes the two tables of Iceberg's JDBC catalog, which Spark, Flink and PyIceberg use too.
//
// Invariant: a table's pointer moves only from the value that the writer read, and the pointers of one swap move together.
//
// Race: another client can add the column `iceberg_type` at any time, which turns schema version 0 into version 1. So
// rows are read with `*`, and the columns are looked up before an insert. A row with no type is a table.
//
// Specification: "Metastore Tables". The tables themselves are defined by `JdbcUtil` in Iceberg's Java library.

import type { Environment } from "../../../util/environment.js";
import { InDoubtError, type Database, type Query, type Row } from "../../../storage/database/database.js";
import { interruptible } from "../../../storage/cancellation.js";
import type { Name } from "../../catalog.js";
import { checkFits, MAX_LOCATION, namespaceKey, tableKey } from "./keys.js";

/** Moves a table's pointer. With no `from` it adds the table, and if `to` is `from` it only asserts the pointer. */
export interface Swap {
  readonly name: Name;
  readonly from: string | undefined;
  readonly to: string;
}

/** A table, or in schema version 1 a view. */
export interface Entry {
  readonly catalog: string;
  readonly name: Name;
  readonly isTable: boolean;
  /** The current metadata file, spelt as it is stored. */
  readonly pointer: string | undefined;
  readonly previous: string | undefined;
}

const CREATE_TABLES = `CREATE TABLE IF NOT EXISTS iceberg_tables (
  catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
  metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5),
  PRIMARY KEY (catalog_name, table_namespace, table_name))`;
const CREATE_PROPERTIES = `CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
  catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL,
  property_key VARCHAR(255), property_value VARCHAR(1000),
  PRIMARY KEY (catalog_name, namespace, property_key))`;

const AT_POINTER =
  "catalog_name = $1 AND table_namespace = $2 AND table_name = $3 AND coalesce(metadata_location, '') = $4";
const ADD_NAMESPACE = `INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)
  VALUES ($1, $2, 'exists', 'true') ON CONFLICT DO NOTHING RETURNING namespace`;

/** The pause before each check of whether a change was made, after its reply was lost. */
const POLL_PAUSES_MS = [0, 50, 200, 800];

/**
 * The rows of one catalog. A change throws an `InDoubtError` if its reply is lost and polling does not show its effect.
 */
export class CatalogRows {
  readonly #database: () => Promise<Database>;
  readonly #catalog: string;
  readonly #environment: Environment;

  constructor(database: () => Promise<Database>, catalog: string, environment: Environment) {
    this.#database = database;
    this.#catalog = catalog;
    this.#environment = environment;
  }

  /** The entry of each name, all at one moment. */
  async entries(names: readonly Name[]): Promise<(Entry | undefined)[]> {
    if (names.length === 0) return [];
    const keys = names.map(tableKey);
    const pairs = keys.map((_, index) => `($${2 * index + 2}, $${2 * index + 3})`).join(", ");
    const rows = await this.#read(
      `SELECT * FROM iceberg_tables WHERE catalog_name = $1 AND (table_namespace, table_name) IN (VALUES ${pairs})`,
      keys.flat(),
    );
    const found = new Map(rows.map((row) => [`${row.table_namespace}\0${row.table_name}`, entryOf(row)]));
    return keys.map((key) => found.get(key.join("\0")));
  }

  async entry(name: Name): Promise<Entry | undefined> {
    return (await this.entries([name]))[0];
  }

  async entriesIn(namespace: Name): Promise<Entry[]> {
    const sql = "SELECT * FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2";
    return (await this.#read(sql, [namespaceKey(namespace)])).map(entryOf);
  }

  /** The entries of every catalog in the database whose pointer holds this text. */
  async entriesNaming(text: string): Promise<Entry[]> {
    const sql = "SELECT * FROM iceberg_tables WHERE replace(metadata_location, $1, '') <> metadata_location";
    return (await (await this.#database()).read(sql, [text])).map(entryOf);
  }

  /** The names of the database's catalogs that hold anything. */
  async catalogs(): Promise<string[]> {
    const sql = "SELECT catalog_name FROM iceberg_tables UNION SELECT catalog_name FROM iceberg_namespace_properties";
    const rows = await (await this.#database()).read(sql, []);
    return rows.map((row) => row.catalog_name!).sort();
  }

  /** The namespaces that have an entry or a property. Their parents exist too. */
  async namespaces(): Promise<Name[]> {
    const rows = await this.#read(
      `SELECT table_namespace AS name FROM iceberg_tables WHERE catalog_name = $1
       UNION SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = $1`,
      [],
    );
    return rows.map(({ name }) => levelsOf(name));
  }

  async namespaceLocation(namespace: Name): Promise<string | undefined> {
    const [row] = await this.#read(
      `SELECT property_value FROM iceberg_namespace_properties
       WHERE catalog_name = $1 AND namespace = $2 AND property_key = 'location'`,
      [namespaceKey(namespace)],
    );
    return row?.property_value || undefined;
  }

  /** As `Database.filesIn`. */
  async filesIn(folder: string): Promise<string[]> {
    return (await this.#database()).filesIn(folder);
  }

  /** Makes all the swaps in one transaction, or none and gives false. */
  async swap(swaps: readonly Swap[]): Promise<boolean> {
    // Writers that lock their rows in one order cannot deadlock.
    const keyOf = ({ name }: Swap): string => tableKey(name).join("\0");
    const ordered = swaps.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
    const moves = swaps.filter(({ from, to }) => from !== to);
    for (const { to } of moves) checkFits(to, MAX_LOCATION);
    return this.#change(
      async (query) => {
        for (const swap of ordered) if ((await this.#apply(query, swap)).length === 0) return false;
        return true;
      },
      async () => {
        const now = await this.entries(moves.map(({ name }) => name));
        const isShown = ({ to }: Swap, index: number) => now[index]?.pointer === to || now[index]?.previous === to;
        return moves.length === 0 || moves.some(isShown);
      },
    );
  }

  /** False if the entry has changed, or the new name is taken. */
  rename({ name, pointer = "" }: Entry, to: Name): Promise<boolean> {
    const sql = `UPDATE iceberg_tables SET table_namespace = $5, table_name = $6 WHERE ${AT_POINTER} AND NOT EXISTS
      (SELECT 1 FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $5 AND table_name = $6)
      RETURNING table_name`;
    return this.#change(
      async (query) => (await query(sql, [this.#catalog, ...tableKey(name), pointer, ...tableKey(to)])).length > 0,
      async () => (await this.entry(to))?.pointer === pointer,
    );
  }

  /** False if the entry has changed. */
  remove({ name, pointer = "" }: Entry): Promise<boolean> {
    const sql = `DELETE FROM iceberg_tables WHERE ${AT_POINTER} RETURNING table_name`;
    return this.#change(
      async (query) => (await query(sql, [this.#catalog, ...tableKey(name), pointer])).length > 0,
      async () => !(await this.entry(name)),
    );
  }

  /** False if another client has just added it. */
  addNamespace(namespace: Name): Promise<boolean> {
    const key = namespaceKey(namespace);
    return this.#change(
      async (query) => {
        await this.#createTables(query);
        return (await query(ADD_NAMESPACE, [this.#catalog, key])).length > 0;
      },
      async () => (await this.namespaces()).some((each) => each.join(".") === key),
    );
  }

  removeNamespace(namespace: Name): Promise<boolean> {
    const key = namespaceKey(namespace);
    const sql =
      "DELETE FROM iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2 RETURNING namespace";
    return this.#change(
      async (query) => (await query(sql, [this.#catalog, key])).length > 0,
      async () => !(await this.namespaces()).some((each) => each.join(".") === key),
    );
  }

  /** Gives a row if the swap was made. */
  async #apply(query: Query, { name, from, to }: Swap): Promise<Row[]> {
    const key = [this.#catalog, ...tableKey(name)];
    if (from === undefined) {
      const [column, value] = (await this.#createTables(query)) ? [", iceberg_type", ", 'TABLE'"] : ["", ""];
      const added = await query(
        `INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location${column})
         VALUES ($1, $2, $3, $4${value}) ON CONFLICT DO NOTHING RETURNING table_name`,
        [...key, to],
      );
      // Without a property, the namespace would go when its last table is dropped.
      await query(ADD_NAMESPACE, key.slice(0, 2));
      return added;
    }
    // An assertion is an update too, because that locks the row until the transaction ends.
    const previous = from === to ? "" : ", previous_metadata_location = metadata_location";
    const sql = `UPDATE iceberg_tables SET metadata_location = $5${previous} WHERE ${AT_POINTER} RETURNING table_name`;
    return query(sql, [...key, from, to]);
  }

  /** Creates only what is missing, as a user may lack the right to create. Tells whether rows have a type. */
  async #createTables(query: Query): Promise<boolean> {
    const { columnsSql } = await this.#database();
    const columns = await query(columnsSql, ["iceberg_tables"]);
    if (columns.length === 0) await query(CREATE_TABLES);
    if ((await query(columnsSql, ["iceberg_namespace_properties"])).length === 0) await query(CREATE_PROPERTIES);
    // Another client may have created the table first, in either version.
    const now = columns.length === 0 ? await query(columnsSql, ["iceberg_tables"]) : columns;
    return now.some(({ name }) => name?.toLowerCase() === "iceberg_type");
  }

  async #read(sql: string, values: readonly string[]): Promise<Row[]> {
    return (await this.#database()).read(sql, [this.#catalog, ...values]);
  }

  async #change(work: (query: Query) => Promise<boolean>, isDone: () => Promise<boolean>): Promise<boolean> {
    try {
      return await (await this.#database()).transaction(work);
    } catch (error) {
      if (!(error instanceof InDoubtError)) throw error;
      for (const pause of POLL_PAUSES_MS) {
        const look = interruptible((signal) => this.#environment.sleep(pause, signal)).then(isDone);
        if (await look.catch(() => false)) return true;
      }
      throw error;
    }
  }
}

function levelsOf(namespace: string | null | undefined): Name {
  return namespace ? namespace.split(".") : [];
}

function entryOf(row: Row): Entry {
  return {
    catalog: row.catalog_name!,
    name: [...levelsOf(row.table_namespace), row.table_name!],
    isTable: (row.iceberg_type ?? "TABLE") === "TABLE",
    pointer: row.metadata_location ?? undefined,
    previous: row.previous_metadata_location ?? undefined,
  };
}
