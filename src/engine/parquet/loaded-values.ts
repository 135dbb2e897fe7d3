// Reads the columns of a file that is being loaded in the file's own types. `conform.ts` then converts them to the
// table's.
import { LEAST_MICROS } from "../../model/values/calendar.js";
import { InputError, quoted } from "../../util/errors.js";
import { newField } from "../../model/schema/schema-spec.js";
import { quoteName } from "../../util/sql-fragment.js";
import { childrenOf, type Type } from "../../model/types/types.js";
import { complain, type ValuePlace } from "../sql/conform.js";
import {
  followedBy,
  listConversion,
  mapConversion,
  memberPart,
  plainConversion,
  structConversion,
  type Conversion,
} from "../sql/conversion.js";
import { cast, sqlNames, sqlType, textLiteral } from "../sql/sql-text.js";
import type { StoredColumn } from "./footer/column-tree.js";
import type { Leaf } from "./footer/leaf-types.js";
import { leafValue, OUT_OF_RANGE, failIfLost, INVALID_KEYS, withKeyCheck } from "./leaf-values.js";
import { restoreVariant } from "./footer/stored-variants.js";

export function typeOf({ kind, children, leaf }: StoredColumn, leafType: (leaf: Leaf) => Type): Type {
  const types = children.map((child) => typeOf(child, leafType));
  switch (kind) {
    case "struct":
      return { kind, fields: children.map(({ name }, index) => newField(name, types[index]!)) };
    case "list":
      return { kind, element: newField("element", types[0]!) };
    case "map":
      return { kind, key: newField("key", types[0]!, true), value: newField("value", types[1]!) };
    case "variant":
      return { kind };
    default:
      return leaf ? leafType(leaf) : { kind: "binary" };
  }
}

/** A type that holds every value of the leaf exactly. */
export function deliveredType(leaf: Leaf): Type {
  return leafValue(leaf).sqlType === "VARCHAR" ? { kind: "string" } : leaf.type;
}

/**
 * Converts the values that a scan delivers to `type`, which must be `typeOf(column, deliveredType)`. Undefined if no
 * conversion is needed.
 */
export function toDelivered(column: StoredColumn, type: Type, at: ValuePlace): Conversion | undefined {
  const { leaf } = column;
  const fault = leaf?.hasHugeValues ? "it has a value of more than 1 GiB, which is the limit" : column.fault;
  if (fault)
    throw new InputError(`Column ${quoted(at.path)} of ${at.name} cannot be read: ${fault}.`, { column: at.path });
  const failure = (reason: string): string => complain(at, textLiteral(`the value cannot be read: ${reason}.`));
  const fields = childrenOf(type);
  const children = fields.map((field, index) =>
    toDelivered(column.children[index]!, field.type, { ...at, path: `${at.path}.${field.name}` }),
  );
  switch (type.kind) {
    case "struct": {
      const names = sqlNames(fields);
      const isSame = fields.every(({ name }, index) => !children[index] && names[index] === quoteName(name));
      return isSame
        ? undefined
        : structConversion(
            names,
            children.map((child, index) => memberPart(index, child)),
          );
    }
    case "list":
      return listConversion(children[0]);
    case "map":
      return followedBy(mapConversion(children[0], children[1], failure(INVALID_KEYS)), (result, map) =>
        withKeyCheck(column, map, result, failure(INVALID_KEYS)),
      );
    case "variant":
      return restoreVariant(column);
    default: {
      const { sqlType: from, decode, fault: reason } = leafValue(leaf!);
      if (!decode && leaf!.mayBeUnwritable) {
        const unwritable = failure(OUT_OF_RANGE);
        return plainConversion(
          (sql) => `CASE WHEN epoch_us(${sql}) < ${LEAST_MICROS} THEN ${unwritable} ELSE ${cast(sql, type)} END`,
        );
      }
      if (!decode) return from === sqlType(type) ? undefined : plainConversion((sql) => cast(sql, type));
      return plainConversion((sql) => cast(reason ? failIfLost(sql, decode(sql), failure(reason)) : decode(sql), type));
    }
  }
}
