import type { SchemaSpec } from "../../model/schema/schema-spec.js";
import type { LongMode, MapMode, TimestampMode } from "../../model/values/to-javascript.js";

/**
 * The type of the rows that are read from a table with this schema.
 *
 * A column is `unknown` if it is a `variant`, or if its type is not a literal. The compiler cannot see the `longs` or
 * `maps` of options that are declared as `TableOptions`, so write those in the call, or declare the options `as const`.
 */
export type RowOf<
  Schema extends SchemaSpec,
  Mode extends TimestampMode = "date",
  Longs extends LongMode = "bigint",
  Maps extends MapMode = "map",
> = Members<
  Schema,
  {
    timestamptz: { date: Date; string: string }[Mode];
    long: LongOf<Longs>;
    decimal: string;
    maps: Chosen<Maps, MapMode, "map">;
  }
>;

/**
 * The type of the rows that can be written to a table with this schema. A column may be left out if it can be null, or
 * if the table fills it in.
 */
export type InputOf<Schema extends SchemaSpec, Longs extends LongMode = "bigint"> = Members<
  Schema,
  { timestamptz: Date | string; long: bigint | number | LongOf<Longs>; decimal: string | number; maps: "input" }
>;

export type LongOf<Longs extends LongMode> = { bigint: bigint; number: number; string: string }[Chosen<
  Longs,
  LongMode,
  "bigint"
>];

/**
 * Options that are declared as `TableOptions` admit every mode, whether or not they set one. They count as the default,
 * or else spreading them into a call would blur the type of every `long`.
 */
type Chosen<Mode, All, Default> = [All] extends [Mode] ? Default : Mode;

/** The forms of the values that are read, or of those that are written. */
interface Side {
  timestamptz: unknown;
  long: unknown;
  decimal: unknown;
  maps: MapMode | "input";
}

type Flat<T> = { [Key in keyof T]: T[Key] } & {};

type IsRequired<Spec> = Spec extends string
  ? Declared<Spec>[1] extends true
    ? false
    : Lowercase<Declared<Spec>[0]> extends `${string} not null`
      ? true
      : false
  : false;

type Members<Specs, S extends Side> = S["maps"] extends "input"
  ? Flat<
      { -readonly [Key in keyof Specs as IsRequired<Specs[Key]> extends true ? Key : never]: Column<Specs[Key], S> } & {
        -readonly [Key in keyof Specs as IsRequired<Specs[Key]> extends true ? never : Key]?: Column<Specs[Key], S>;
      }
    >
  : Flat<{ -readonly [Key in keyof Specs]: Column<Specs[Key], S> }>;

type Column<Spec, S extends Side> = string extends Spec
  ? unknown
  : Spec extends string
    ? Declared<Spec>[0] extends `${infer Type} ${"not null" | "NOT NULL"}`
      ? Present<Trim<Type>, S>
      : Present<Declared<Spec>[0], S> | null
    : Spec extends readonly [infer Element]
      ? ListOf<Column<Element, S>, S> | null
      : Members<Spec, S> | null;

type Present<Type extends string, S extends Side> = Type extends `${infer Kind}<${infer Inside}>`
  ? Nested<Lowercase<Trim<Kind>>, Split<Inside>, S>
  : Primitive<Lowercase<Type>, S>;

type Nested<Kind, Parts, S extends Side> = Kind extends "struct"
  ? Members<SpecsOf<Parts>, S>
  : Parts extends [infer Key, infer Value]
    ? MapOf<NonNullable<Column<Key, S>>, Column<Value, S>, S>
    : Parts extends [infer Element]
      ? ListOf<Column<Element, S>, S>
      : unknown;

type ListOf<Element, S extends Side> = S["maps"] extends "input" ? readonly Element[] : Element[];

type MapOf<Key, Value, S extends Side> = {
  map: Map<Key, Value>;
  object: Record<string, Value>;
  input: ReadonlyMap<Key, Value> | Readonly<Record<string, Value>>;
}[S["maps"]];

type Primitive<Type, S extends Side> = Type extends "long" | "bigint"
  ? S["long"]
  : Type extends "int" | "integer" | "short" | "smallint" | "byte" | "tinyint" | "float" | "double"
    ? number
    : Type extends `decimal${string}`
      ? S["decimal"]
      : Type extends `timestamptz${string}`
        ? S["timestamptz"]
        : Type extends "string" | "uuid" | "date" | `${"var" | ""}char${string}` | `time${string}`
          ? string
          : Type extends "boolean" | "bool"
            ? boolean
            : Type extends "binary" | `${"fixed" | "geometry" | "geography"}${string}`
              ? Uint8Array
              : unknown;

type Clause = "default" | "generated" | "comment";

/** A column's type with its `not null` but no other clause, and whether the table fills the column in. */
type Declared<Spec extends string> =
  Lowercase<Spec> extends `${string} ${Clause} ${string}`
    ? Lowercase<Trim<Spec>> extends `${"struct" | "list" | "array" | "map"}${string}`
      ? AfterNested<Trim<Spec>>
      : Lowercase<Trim<Spec>> extends `${infer Text}`
        ? WithClauses<Before<Before<Before<Before<Text, " comment ">, " default ">, " generated">, " not null">, Text>
        : never
    : [Trim<Spec>, false];

/** The members of a struct may have the names of clauses, so a clause counts only after a closing bracket. */
type AfterNested<Text extends string, Head extends string = ""> = Text extends `${infer Inside}> ${infer Rest}`
  ? Lowercase<Rest> extends `${"" | "not null "}${Clause} ${string}`
    ? WithClauses<`${Head}${Inside}>`, `> ${Lowercase<Rest>}`>
    : AfterNested<Rest, `${Head}${Inside}> `>
  : [`${Head}${Text}`, false];

type WithClauses<Type extends string, Text extends string, Clauses extends string = Before<Text, " comment '">> = [
  Clauses extends `${string} not null`
    ? `${Type} not null`
    : Before<Before<Clauses, " default ">, " generated"> extends `${string} not null`
      ? `${Type} not null`
      : Type,
  Clauses extends `${string} ${"default" | "generated"} ${string}` ? true : false,
];

type Before<Text extends string, End extends string> = Text extends `${infer Head}${End}${string}` ? Head : Text;

type Space = " " | "\n";

type Trim<Text extends string> = Text extends `${Space}${infer Rest}`
  ? Trim<Rest>
  : Text extends `${infer Rest}${Space}`
    ? Trim<Rest>
    : Text;

/** Splits at the commas that are outside all brackets and quotes. */
type Split<
  Text extends string,
  Part extends string = "",
  Open extends 0[] = [],
  Parts extends string[] = [],
> = Text extends `"${infer Name}"${infer Rest}`
  ? Split<Rest, `${Part}"${Name}"`, Open, Parts>
  : Text extends `${infer First}${infer Rest}`
    ? [First, Open] extends [",", []]
      ? Split<Rest, "", [], [...Parts, Trim<Part>]>
      : Split<
          Rest,
          `${Part}${First}`,
          First extends "<" | "(" ? [0, ...Open] : First extends ">" | ")" ? Pop<Open> : Open,
          Parts
        >
    : [...Parts, Trim<Part>];

type Pop<Stack> = Stack extends [0, ...infer Rest extends 0[]] ? Rest : [];

type SpecsOf<Parts> = Parts extends string[]
  ? { [Part in Exclude<Parts[number], ""> as Member<Part>[0]]: Member<Part>[1] }
  : never;

/** `name: type` or `name type`. Inside a quoted name, two quotes stand for one. */
type Member<Text extends string, Start extends string = ""> = Text extends `"${infer Name}"${infer Rest}`
  ? Rest extends `"${string}`
    ? Member<Rest, `${Start}${Name}"`>
    : [`${Start}${Name}`, Trim<Rest> extends `:${infer Type}` ? Type : Rest]
  : Text extends `${infer Name}:${infer Type}`
    ? Trim<Name> extends `${string} ${string}`
      ? BySpace<Text>
      : [Trim<Name>, Type]
    : BySpace<Text>;

type BySpace<Text extends string> = Text extends `${infer Name} ${infer Type}` ? [Name, Type] : [Text, string];
