/**
 * How far maintenance goes. `"compact"` forgets nothing. `true` also deletes what is past the table's own retention.
 * `maxVersions` also expires all but that many versions.
 */
export type MaintenanceLevel = "compact" | true | { readonly maxVersions: number };

/** Something that `maintain` would do now. */
export interface DueTask {
  /** `metadata` deletes Iceberg's old metadata files. More tasks may be added. */
  readonly task: "optimize" | "checkpoint" | "expire" | "metadata" | "vacuum";
  /** For people. */
  readonly reason: string;
}
