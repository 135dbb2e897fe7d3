import { byLocation, type DataFile } from "../../model/table/data-file.js";

export interface GroupLimits {
  readonly bytes: number;
  readonly files: number;
}

/**
 * Cuts a list into groups within the limits. Only neighbours share a group, so that files which were written in order
 * of time still cover narrow ranges of it afterwards.
 */
export function inBoundedGroups(files: readonly DataFile[], limits: GroupLimits): DataFile[][] {
  const groups: DataFile[][] = [];
  let bytes = Infinity;
  for (const file of files) {
    if (bytes + file.size > limits.bytes || groups.at(-1)!.length >= limits.files) {
      groups.push([]);
      bytes = 0;
    }
    groups.at(-1)!.push(file);
    bytes += file.size;
  }
  return groups;
}

/**
 * Brings groups that were planned on an earlier version up to date. Each keeps those of its files that are still among
 * `files`. A group that has lost files is dropped if it no longer has anything to merge or any deleted row.
 */
export function stillLive<Group extends { readonly files: readonly DataFile[] }>(
  groups: readonly Group[],
  files: readonly DataFile[],
): Group[] {
  const live = byLocation(files);
  return groups.flatMap((group) => {
    const left = group.files.flatMap(({ location }) => live.get(location) ?? []);
    const isWhole = left.length === group.files.length;
    return isWhole || left.length > 1 || left[0]?.deletes.length ? { ...group, files: left } : [];
  });
}
