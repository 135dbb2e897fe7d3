// Types that make the compiler's error name the column at fault. Without them, the compiler explains a bad row by
// whichever member of `Source` it tried last, and accepts a misspelt column in anything but a literal. So when the rows
// are at fault, a write's parameter takes a type that contains a sentence, which the first line of the error quotes.
import type { Source } from "./options.js";

/** The type of a parameter whose rows are at fault. No argument has it. */
export interface ColumnError<Message> {
  readonly columnError: Message;
  /** Without this, the compiler would complain of a literal's first key, whatever the fault. */
  readonly [key: string]: unknown;
}

/**
 * `Accepted` if there are no `Faults`, and otherwise an error. `Given` is inferred from the argument. An array of
 * objects is held to `Item` alone, so that the compiler points at a key in a literal that it does not know.
 *
 * A conditional type would refuse every argument whose type is generic. For a lookup, the compiler goes by the key's
 * constraint until the types are known. That is `string` here, so a generic function gets `Accepted`.
 */
export type Checked<Given, Accepted, Faults, Item = unknown> =
  | (Record<string, Accepted> & { faults: ColumnError<Faults>; array: readonly Item[] })[Verdict<Given, Faults>]
  | Infers<Given>;

type Verdict<Given, Faults> = [Faults, IsArrayOfObjects<Given>] extends [never, false]
  ? string
  : [Faults] extends [never]
    ? "array"
    : "faults";

type IsArrayOfObjects<Given> = [ObjectsIn<Given>] extends [never]
  ? false
  : [Given] extends [readonly unknown[]]
    ? true
    : false;

/** A source of rows that are to be added. */
export type CheckedRows<Given, Input, Options, Item = Input | Drifted<Input, Options>> = Checked<
  Given,
  Source<Item>,
  [Option<Options, "rescue">] extends [never] ? RowFaults<ObjectsIn<Given>, Input, Options> : never,
  Item
>;

/** The other rows that `rescue` or `mergeSchema` lets a write take. */
type Drifted<Input, Options> = unknown extends Options
  ? never
  : [Option<Options, "rescue">] extends [never]
    ? true extends Option<Options, "mergeSchema">
      ? Input & Record<string, unknown>
      : never
    : object;

/** A single row. */
export type CheckedRow<Given, Input> = Checked<Given, Input, RowFaults<Known<Given>, Input>>;

/** The source of a merge, which may have columns of its own. */
export type CheckedMerge<
  Given,
  Input,
  Options,
  Item = Partial<Input> | (Partial<Input> & Record<string, unknown>),
> = Checked<Given, Source<Item>, MergeFaults<ObjectsIn<Given>, Input, Options>, Item>;

/** Adds nothing to a union, but lets the compiler infer `Given` from its place in the argument's `Shape`. */
export type Infers<Given, Shape = Given> = [Given] extends [never] ? Shape : never;

/** The type of a source's objects. There is none for Arrow data, for files, or where the type says nothing. */
export type ObjectsIn<Given> = unknown extends Given
  ? never
  : Given extends { getChildAt: unknown } | string
    ? never
    : Given extends Iterable<infer Item> | AsyncIterable<infer Item>
      ? Known<Exclude<Item, { getChildAt: unknown; schema: unknown }>>
      : never;

type Known<Row> = unknown extends Row ? never : Extract<Row, object>;

/** What is wrong with rows that are to be added. */
type RowFaults<Row, Input, Options = unknown> = Row extends unknown
  ? FirstOf<
      Misspelt<Row, Input, Options>,
      Row extends Input ? never : Missing<Row, RequiredKeys<Input>> | IllTyped<Row, Input>
    >
  : never;

/** What is wrong with the source of a merge. A row that only updates needs no column but its key. */
type MergeFaults<Row, Input, Options> = Row extends unknown
  ? FirstOf<
      Misspelt<Row, Input, Options>,
      | Missing<Row, Options extends { on: readonly (infer Key)[] } ? SingleKey<Key> & RequiredKeys<Input> : never>
      | (Row extends Partial<Input> ? never : IllTyped<Row, Partial<Input>>)
    >
  : never;

/** What no table could take. `writeTable` takes rows of any type, so a value is at fault only if it can never fit. */
export type LoadFaults<Row, Input, Options> = Row extends unknown
  ? FirstOf<
      Misspelt<Row, Input, Options>,
      | Missing<Row, RequiredKeys<Input>>
      | {
          [Key in RequiredKeys<Row> & keyof Input]: [Kind<Row[Key]> & Kind<Input[Key]>] extends [never]
            ? CannotHold<Key, Row[Key]>
            : never;
        }[RequiredKeys<Row> & keyof Input]
    >
  : never;

/** A column that is misspelt is also missing, and one sentence is enough. */
type FirstOf<Faults, Others> = [Faults] extends [never] ? Others : Faults;

/** With several keys in its type, an array may hold any of them. */
type SingleKey<Key, All = Key> = Key extends unknown ? ([All] extends [Key] ? Key : never) : never;

type RequiredKeys<Row> = keyof {
  [Key in keyof Row as string extends Key ? never : Row extends Record<Key, unknown> ? Key : never]: 0;
} &
  string;

/** The compiler gives each object in an array literal the keys of the others, with the type `undefined`. */
type Absent<Row, Key> = Key extends keyof Row
  ? [unknown extends Row[Key] ? unknown : Row[Key]] extends [undefined]
    ? Key
    : never
  : Key;

type Missing<Row, Key> = `The column '${Absent<Row, Key> & string}' is missing`;

type IllTyped<Row, Input> = {
  [Key in keyof Row & keyof Input]: [Absent<Row, Key>] extends [never]
    ? CannotHold<Key, Exclude<Row[Key], Input[Key]>>
    : never;
}[keyof Row & keyof Input];

type CannotHold<Key, Value> = `The column '${Key & string}' cannot hold this ${Kind<Value>}`;

/** The kinds of value that a type admits. A type as wide as `unknown` or `{}` admits all. */
type Kind<Value> = symbol extends Value
  ? "string" | "number" | "boolean" | "null" | "object"
  : Value extends string
    ? "string"
    : Value extends number | bigint
      ? "number"
      : Value extends boolean
        ? "boolean"
        : Value extends null | undefined
          ? "null"
          : "object";

/**
 * A key that the type of the table's rows lacks may be a column that was added since, or one that the options add. So
 * it is at fault only if it is nearly the name of a column that the row leaves out.
 */
type Misspelt<Row, Input, Options> =
  true extends Option<Options, "mergeSchema">
    ? never
    : Lookalikes<
        Exclude<RequiredKeys<Row>, KeysOf<Input> | SourceColumns<Option<Options, "sourceSchema">>>,
        Absent<Row, KeysOf<Input>>
      >;

/** The type of an option, or `never` if it was not given. */
export type Option<Options, Key> = Options extends unknown ? NonNullable<Options[Key & keyof Options]> : never;

type SourceColumns<Spec> = Spec extends string ? string : KeysOf<Spec>;

type KeysOf<T> = T extends unknown ? keyof T & string : never;

type Lookalikes<Key, Column> = Key extends string
  ? Column extends string
    ? [Variants<Lowercase<Key>> & Variants<Lowercase<Column>>] extends [never]
      ? never
      : `There is no column '${Key}'. Did you mean '${Column}'?`
    : never
  : never;

/**
 * The name, and the name less any one letter. Two names share a variant if a letter was dropped, added, changed or
 * moved. Names that differ by a digit, and names of one letter, are taken to be different columns.
 */
type Variants<
  Rest extends string,
  Before extends string = "",
  Found = never,
> = Rest extends `${infer Next}${infer After}`
  ? Variants<After, `${Before}${Next}`, Found | (Next extends `${number}` ? never : Exclude<`${Before}${After}`, "">)>
  : Found | Before;
