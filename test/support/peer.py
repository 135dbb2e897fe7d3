"""The Python half of python.ts: serves calls, and spells Arrow data as `canonical` spells Varve's rows."""

import datetime
import json
import math
import os
import sys
import traceback
import uuid

import pyarrow as pa

EPOCH = datetime.datetime(1970, 1, 1)
DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}

# Whatever a library or a child process prints must not pass for a reply, so this comes before any is started.
REPLIES = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)


def serve(*functions):
    """Answers each line of standard input by calling the function that it names, until the input ends."""
    by_name = {function.__name__: function for function in functions}
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            reply = json.dumps({"result": by_name[request["name"]](**request["args"])}, allow_nan=False)
        except Exception as error:
            reply = json.dumps({"error": "".join(traceback.format_exception(error, limit=-2))[:6000]})
        print(reply, file=REPLIES, flush=True)


def rows(table):
    """The rows of an Arrow table, with every value exact."""
    columns = [[spell(scalar) for scalar in column] for column in table.columns]
    return [dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)]


def spell(scalar):
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_struct(kind):
        return {field.name: spell(scalar[index]) for index, field in enumerate(kind)}
    if pa.types.is_map(kind):
        return [[spell(entry[0]), spell(entry[1])] for entry in scalar.values]
    if isinstance(scalar, pa.ListScalar):
        return [spell(element) for element in scalar.values]
    if pa.types.is_dictionary(kind):
        return spell(scalar.value)
    if pa.types.is_timestamp(kind):
        return spell_instant(scalar.value, kind.unit) + ("Z" if kind.tz else "")
    if pa.types.is_time(kind):
        return spell_instant(scalar.value, kind.unit).partition("T")[2]
    if pa.types.is_decimal(kind):
        return f"{scalar.as_py():.{kind.scale}f}"
    return spell_plain(scalar.as_py())


def spell_plain(value):
    match value:
        case int() if abs(value) >= 2**53:
            return str(value)
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case bytes():
            return "0x" + value.hex()
        case datetime.date() | uuid.UUID():
            return str(value)
        case _:
            return value


def spell_instant(ticks, unit):
    seconds, fraction = divmod(ticks, 10 ** DIGITS[unit])
    digits = f"{fraction:0{DIGITS[unit]}}"
    while digits.endswith("000"):
        digits = digits[:-3]
    return (EPOCH + datetime.timedelta(seconds=seconds)).isoformat() + (f".{digits}" if fraction else "")
