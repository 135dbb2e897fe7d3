import { Option } from "commander";
import { openTable } from "../table/open.js";
import type { Table } from "../table/table.js";

export interface BranchFlag {
  readonly branch?: string;
}

export const branchOption = (): Option => new Option("--branch <name>", "write to this Iceberg branch");

export async function openBranch(location: string, branch: string | undefined): Promise<Table> {
  const table = await openTable(location);
  return branch === undefined ? table : table.branch(branch);
}
