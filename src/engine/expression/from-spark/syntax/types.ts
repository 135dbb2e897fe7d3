import type { Type } from "../../../../model/types/types.js";
import { listOf, mapOf, sparkType, structOf } from "../typed.js";
import type { Reader } from "./reader.js";

export function parseType(reader: Reader): Type {
  const name = reader.take("word");
  const inner = (): Type => reader.deeper(() => parseType(reader));
  const kind = name.toUpperCase();
  if (!["ARRAY", "MAP", "STRUCT"].includes(kind)) {
    const sizes = reader.sees("(") ? reader.parenthesizedList(() => Number(reader.take("number"))) : [];
    return sparkType(name, sizes);
  }
  reader.expect("<");
  let type = kind === "STRUCT" ? reader.deeper(() => parseFields(reader)) : inner();
  if (kind === "ARRAY") type = listOf(type);
  if (kind === "MAP") {
    reader.expect(",");
    type = mapOf(type, inner());
  }
  reader.expect(">");
  return type;
}

/** `a INT, b: STRING`, as a struct. */
export function parseFields(reader: Reader): Type {
  return structOf(
    reader.list((): [string, Type] => {
      const name = reader.identifier();
      reader.accept(":");
      return [name, parseType(reader)];
    }),
  );
}
