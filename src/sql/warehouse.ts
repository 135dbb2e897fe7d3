import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { InputError, quoted } from "../model/errors.js";
import { findTable, resolveLocation } from "../table/locate.js";
import { openTable } from "../table/open.js";
import type { TableOptions } from "../table/options.js";
import type { Table } from "../table/table.js";
import type { TableName } from "./cursor.js";
import { placed } from "./places.js";

/** Where a connection finds tables by name. */
export function warehouseOf(folder: string | URL | undefined, options: TableOptions): Warehouse {
  return new Warehouse(resolveLocation(folder ?? "."), options);
}

/** A folder of tables. `a.b` is the folder `b` in the folder `a`. */
export class Warehouse {
  readonly root: string;
  readonly options: TableOptions;
  readonly #handles = new Map<string, Table>();

  constructor(root: string, options: TableOptions) {
    this.root = root;
    this.options = options;
  }

  /** Where the table is, or would be. A name finds a folder that differs from it only by case. */
  async locate({ parts, isPath, start }: TableName): Promise<string> {
    if (isPath) return resolveLocation(parts[0]!);
    let location = this.root;
    for (const part of parts) {
      if (/^\.{0,2}$|[/\\]/.test(part)) {
        throw placed(
          new InputError(`${quoted(part)} is not a name in the warehouse. Put a path in 'single quotes'.`),
          start,
        );
      }
      const alike = (await foldersIn(location)).filter((name) => name.toLowerCase() === part.toLowerCase());
      location = join(location, alike.length === 1 ? alike[0]! : part);
    }
    return location;
  }

  async find(name: TableName): Promise<Table | undefined> {
    const location = await this.locate(name);
    const known = this.#handles.get(location);
    // The folder may hold another table by now, or none.
    const found = await findTable(location, this.options);
    if (!found) return undefined;
    const table = known?.format === found.format.name ? known : await openTable(location, this.options);
    this.#handles.set(location, table);
    return table;
  }

  async open(name: TableName): Promise<Table> {
    const table = await this.find(name);
    if (table) return table;
    const others = name.isPath ? [] : (await this.list([])).slice(0, 20).map((entry) => entry.name);
    const advice = others.length > 0 ? ` The tables in ${this.root} are: ${others.join(", ")}.` : "";
    const message = `There is no table ${quoted(name.parts.join("."))}${name.isPath || advice ? "" : ` in ${this.root}`}.${advice}`;
    throw placed(new InputError(message, { code: "TABLE_NOT_FOUND" }), name.start);
  }

  async list(namespace: readonly string[]): Promise<{ name: string; format: string; location: string }[]> {
    const folder = await this.locate({ parts: namespace, isPath: false, start: 0 });
    const tables = [];
    for (const name of await foldersIn(folder)) {
      const found = await findTable(join(folder, name), this.options).catch(() => undefined);
      if (found) tables.push({ name, format: found.format.name, location: found.format.root });
    }
    return tables;
  }
}

async function foldersIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  return entries.flatMap((entry) => (entry.isFile() || entry.name.startsWith(".") ? [] : entry.name)).sort();
}
