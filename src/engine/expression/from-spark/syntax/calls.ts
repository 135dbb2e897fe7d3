// Calls of functions, among them those that have words of their own between their brackets.
import { literal } from "./literals.js";
import type { Reader } from "./reader.js";
import type { Expression, Node } from "./tree.js";
import { parseType } from "./types.js";
import { parseWindow } from "./windows.js";

/** Reads an expression that stops before `IN`. */
type ValueParser = (reader: Reader) => Expression;

/** From the function's name on. */
export function parseCall(reader: Reader, parseValue: ValueParser): Expression {
  const { at } = reader;
  const name = reader.identifier().toLowerCase();
  if (name === "cast" || name === "try_cast") {
    return reader.parenthesized(() => {
      const value = reader.expression();
      reader.expect("AS");
      return { kind: "cast", value, type: parseType(reader), orNull: name === "try_cast", at };
    });
  }
  const call = reader.parenthesized(() => parseInside(reader, name, parseValue));
  reader.refuse("WITHIN GROUP");
  const filter = reader.accept("FILTER", "(", "WHERE") ? reader.expression() : undefined;
  if (filter) reader.expect(")");
  const ignoreNulls = call.ignoreNulls ?? parseNullTreatment(reader);
  const over = reader.accept("OVER") ? parseWindow(reader) : undefined;
  return { kind: "call", ...call, filter, ignoreNulls, over, at };
}

function parseNullTreatment(reader: Reader): boolean | undefined {
  if (reader.accept("IGNORE", "NULLS")) return true;
  return reader.accept("RESPECT", "NULLS") ? false : undefined;
}

const TAKES_UNIT = ["timestampadd", "dateadd", "date_add", "timestampdiff", "datediff", "date_diff", "timediff"];
const UNIT = /^(?:YEAR|QUARTER|MONTH|WEEK|DAY|DAYOFYEAR|HOUR|MINUTE|SECOND|MILLISECOND|MICROSECOND)$/;
const TRIMS = { BOTH: "trim", LEADING: "ltrim", TRAILING: "rtrim" };

type Inside = Pick<Node<"call">, "name" | "args" | "distinct" | "ignoreNulls">;

function parseInside(reader: Reader, name: string, parseValue: ValueParser): Inside {
  if (reader.sees(")")) return { name, args: [] };
  const { at } = reader;
  const value = (): Expression => reader.deeper(() => parseValue(reader));
  if (name === "extract" && reader.word(1) === "FROM") {
    const unit = literal("string", reader.identifier(), at);
    reader.expect("FROM");
    return { name, args: [unit, value()] };
  }
  if (name === "position") {
    const args = [value()];
    if (reader.accept("IN")) return { name: "locate", args: [...args, value()] };
    while (reader.accept(",")) args.push(value());
    return { name, args };
  }
  if (name === "trim") {
    const side = reader.oneOf("BOTH", "LEADING", "TRAILING");
    if (reader.accept("FROM")) return { name: TRIMS[side ?? "BOTH"], args: [value()] };
    const first = reader.expression();
    if (!side && !reader.sees("FROM")) return { name, args: reader.accept(",") ? [first, value()] : [first] };
    reader.expect("FROM");
    return { name: TRIMS[side ?? "BOTH"], args: [first, value()] };
  }
  const unit =
    TAKES_UNIT.includes(name) && UNIT.test(reader.word()) && reader.word(1) === "," ? reader.peek()!.text : "";
  const distinct = !/^[,)]$/.test(reader.word(1)) && reader.oneOf("DISTINCT", "ALL") === "DISTINCT";
  const args = reader.list(() => (name === "struct" ? parseAliased(reader) : reader.expression()));
  reader.refuse("=>");
  if (unit && args.length === 3) args[0] = literal("string", unit, at);
  const spelled = name === "substr" && reader.sees("FROM") ? "substring" : name;
  if (["substring", "substr", "overlay"].includes(name))
    while (reader.oneOf("PLACING", "FROM", "FOR")) args.push(value());
  return { name: spelled, args, distinct, ignoreNulls: parseNullTreatment(reader) };
}

/** A member of a struct or of a row, which may be given a name. */
export function parseAliased(reader: Reader): Expression {
  const value = reader.expression();
  const isNamed = reader.accept("AS") || (reader.seesIdentifier() && /^[,)]$/.test(reader.word(1)));
  return isNamed ? { kind: "alias", value, name: reader.identifier(), at: value.at } : value;
}
