import { Option } from "commander";

export interface BranchFlag {
  readonly branch?: string;
}

export const branchOption = (): Option => new Option("--branch <name>", "write to this Iceberg branch");
