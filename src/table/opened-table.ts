import type { SchemaSpec } from "../model/schema/schema-spec.js";
import type { LongMode, MapMode, TimestampMode } from "../model/values/to-javascript.js";
import type { Option } from "./shared/row-checks.js";
import type { InputOf, LongOf, RowOf } from "./shared/row-types.js";
import type { Table } from "./table.js";

/**
 * The handle that options open. Its rows follow from the schema `Spec`, and from the `timestamps`,
 * `longs` and `maps` among the `Modes`. With no schema they are as declared.
 */
export type OpenedTable<Row, Input, Spec, Modes> = [KnownSchema<Spec>] extends [never]
  ? Table<Row, Input, LongOf<LongsIn<Modes>>>
  : Table<
      RowOf<
        KnownSchema<Spec>,
        ModeIn<Modes, "timestamps", TimestampMode, "date">,
        LongsIn<Modes>,
        ModeIn<Modes, "maps", MapMode, "map">
      >,
      InputOf<KnownSchema<Spec>, LongsIn<Modes>>,
      LongOf<LongsIn<Modes>>
    >;

/** The schema, if the compiler knows its columns. */
export type KnownSchema<Spec> = Spec extends SchemaSpec ? (string extends keyof Spec ? never : Spec) : never;

export type LongsIn<Modes> = ModeIn<Modes, "longs", LongMode, "bigint">;

type ModeIn<Modes, Key, All, Default extends All> = [Option<Modes, Key>] extends [never]
  ? Default
  : Option<Modes, Key> & All;
