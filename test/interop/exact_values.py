"""pyarrow, as the maker of Arrow data of every type and as the judge of what Varve makes of it."""

import math
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import peer

LAST = 2**63 - 1
FIRST_MIDNIGHT = -9_223_372_022_400_000_000
NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
TEXT = ["", "\ufeffmark", "a string too long to lie in its view \ufffd \U0001f9ca", "nul\0"]
BYTES = [b"", b"\xff\x00", b"bytes too long to lie in their view \xff", b"\x00"]
FLOATS = [math.nan, -0.0, math.inf, 2**-24]


def ticks(kind, *values):
    return pa.array(values, pa.int32() if kind.bit_width == 32 else pa.int64()).view(kind)


def decimals(kind, *texts):
    return pa.array([text and Decimal(text) for text in texts], kind)


def unscaled(kind, *texts):
    return decimals(pa.decimal128(38, 0), *texts).view(kind)


def integers(kind):
    low = -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
    return pa.array([low, low + 2**kind.bit_width - 1, None, 0, 1], kind)


def with_null(values, kind):
    return pa.array([*values[:2], None, *values[2:]], kind)


def held():
    """Five values of each type that a table can hold."""
    lists = [[1, None], [], None, [2, 3], [4]]
    points = pa.array([[1.5, 2], [0, -0.0], None, [3, 4], [5, 6]], pa.list_(pa.float64(), 2))
    wkb = bytes.fromhex("0101000000000000000000f03f0000000000000040")
    widths = (8, 16, 32, 64)
    return {
        "null": pa.nulls(5),
        "bool": pa.array([True, False, None, False, True]),
        **{f"{sign}int{bits}": integers(getattr(pa, f"{sign}int{bits}")()) for sign in ("", "u") for bits in widths},
        **{f"float{bits}": with_null(FLOATS, getattr(pa, f"float{bits}")()) for bits in widths[1:]},
        **{str(kind): with_null(TEXT, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())},
        **{str(kind): with_null(BYTES, kind) for kind in (pa.binary(), pa.large_binary(), pa.binary_view())},
        "decimal32": decimals(pa.decimal32(9, 2), "-9999999.99", "9999999.99", None, "0", "-0.01"),
        "decimal64": decimals(pa.decimal64(18, 0), "-" + "9" * 18, "9" * 18, None, "0", "-1"),
        "decimal128": decimals(pa.decimal128(38, 38), "-0." + "9" * 38, "0." + "9" * 38, None, "0", "-1E-38"),
        "decimal256": decimals(pa.decimal256(76, 9), "-" + "9" * 29, "9" * 29 + ".123456789", None, "0", "-1"),
        "negative scale": unscaled(pa.decimal128(5, -3), "-99999", "99999", None, "0", "1"),
        "scale above precision": unscaled(pa.decimal128(2, 5), "-99", "99", None, "0", "1"),
        "date32": ticks(pa.date32(), 2 - 2**31, 2**31 - 2, None, 0, -1),
        "date64": ticks(pa.date64(), -86_400_000, 86_400_000 * (2**31 - 2), None, 0, 86_400_000),
        "time s": ticks(pa.time32("s"), 0, 86_399, None, 1, 2),
        "time ms": ticks(pa.time32("ms"), 0, 86_399_999, None, 1, 2),
        "time us": ticks(pa.time64("us"), 0, 86_399_999_999, None, 1, 2),
        "time ns": ticks(pa.time64("ns"), 0, 86_399_999_999_000, None, 1000, 2000),
        **{
            f"timestamp {unit} {zone}": ticks(pa.timestamp(unit, zone), first, last, None, -1, 1)
            for zone in (None, "Asia/Kolkata")
            for unit, first, last in (
                ("s", FIRST_MIDNIGHT // 10**6, LAST // 10**6),
                ("ms", FIRST_MIDNIGHT // 10**3, LAST // 10**3),
                ("us", FIRST_MIDNIGHT, LAST),
                ("ns", -LAST - 1, LAST),
            )
        },
        "dictionary": pa.DictionaryArray.from_arrays(pa.array([1, 3, None, 2, 1], pa.uint8()), with_null(TEXT, None)),
        "dictionary of lists": pa.DictionaryArray.from_arrays(pa.array([1, 3, None, 2, 0], pa.int64()), lists),
        "list": pa.array(lists, pa.list_(pa.int32())),
        "large list": pa.array(lists, pa.large_list(pa.int32())),
        "fixed list": points,
        "map": pa.array([[("a", 1), ("A", None)], [], None, [("", 2)], []], pa.map_(pa.string(), pa.int32())),
        "json": pa.array(["1", "{}", None, '"a"', "null"], pa.json_()),
        "geoarrow.wkb": pa.array([wkb, wkb, None, wkb, wkb]),
    }


def held_as_fixed():
    """A table with a `fixed` column is written without DuckDB, so these go in a table of their own."""
    return {
        "fixed": with_null([b"ab", b"\xff\x00", b"\x00\x00", b"cd"], pa.binary(2)),
        "uuid": with_null([bytes([n] * 16) for n in (0, 255, 128, 1)], pa.binary(16)).cast(pa.uuid()),
    }


def not_held():
    not_utf8 = [b"\xff", b"too long to lie in its view \xed\xa0\x80"]
    pair = pa.array([1, 2])
    return {
        "duration": pa.array([1], pa.duration("s")),
        "interval": pa.array([(1, 2, 3)], pa.month_day_nano_interval()),
        "sparse union": pa.UnionArray.from_sparse(pa.array([0, 0], pa.int8()), [pair]),
        "dense union": pa.UnionArray.from_dense(pa.array([0], pa.int8()), pa.array([1], pa.int32()), [pair]),
        "39 digits": decimals(pa.decimal256(76, 0), "1" + "0" * 38),
        "scale of 39": decimals(pa.decimal256(76, 39), "1E-39"),
        "date with a time": ticks(pa.date64(), 1),
        "last date32": ticks(pa.date32(), 2**31 - 1),
        "far date64": ticks(pa.date64(), 86_400_000 * 2**32),
        "nanosecond time": ticks(pa.time64("ns"), 1),
        "end of the day": ticks(pa.time32("s"), 86_400),
        "negative time": ticks(pa.time64("us"), -1),
        "last second": ticks(pa.timestamp("s"), LAST),
        "first microsecond": ticks(pa.timestamp("us"), -LAST - 1),
        "not UTF-8": pa.array(not_utf8[:1]).view(pa.string()),
        "large, not UTF-8": pa.array(not_utf8[1:], pa.large_binary()).view(pa.large_string()),
        "view, not UTF-8": pa.array(not_utf8[1:], pa.binary_view()).view(pa.string_view()),
        "repeated key": pa.array([[(0.0, 1), (-0.0, 2)]], pa.map_(pa.float64(), pa.int32())),
        "a name twice": pa.StructArray.from_arrays([pair, pair], ["a", "a"]),
        "empty name": pa.StructArray.from_arrays([pair], [""]),
        "empty struct": pa.array([{}], pa.struct([])),
    }


def nested(values):
    """Each value in a list in a struct in a map."""
    offsets = pa.array(range(len(values) + 1), pa.int32())
    structs = pa.StructArray.from_arrays([pa.ListArray.from_arrays(offsets, values)], ["inner"])
    return pa.MapArray.from_arrays(offsets, offsets[:-1], structs)


def write_stream(path, columns):
    marks = {"geoarrow.wkb": {"ARROW:extension:name": "geoarrow.wkb"}}
    schema = pa.schema(pa.field(name, values.type, metadata=marks.get(name)) for name, values in columns.items())
    with pa.ipc.new_stream(path, schema) as writer:
        writer.write(pa.record_batch(list(columns.values()), schema))
    return path


def write_held(path, fixed):
    """Every type as a column, as a member of a struct, and deep inside lists and maps."""
    columns = held() | (held_as_fixed() if fixed else {})
    struct = pa.StructArray.from_arrays(list(columns.values()), list(columns))
    return write_stream(path, {**columns, "in struct": struct, "deep": nested(struct)})


def write_not_held(folder):
    return {
        f"{name}, {depth}": write_stream(f"{folder}/{name} {depth}.arrows", {"culprit": shape(values)})
        for name, values in not_held().items()
        for depth, shape in (("at the top", lambda same: same), ("nested", nested))
    }


def exact(scalar):
    """A value in a form that is the same in every Arrow type that can hold it."""
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if isinstance(scalar, pa.ExtensionScalar | pa.DictionaryScalar):
        return exact(scalar.value)
    if pa.types.is_struct(kind):
        return [[field.name, exact(scalar[index])] for index, field in enumerate(kind)]
    if pa.types.is_map(kind):
        return [[exact(entry[0]), exact(entry[1])] for entry in scalar.values]
    if isinstance(scalar, pa.ListScalar):
        return [exact(element) for element in scalar.values]
    if pa.types.is_date(kind):
        return f"day {scalar.value // (86_400_000 if pa.types.is_date64(kind) else 1)}"
    if pa.types.is_temporal(kind):
        return f"{scalar.value * NANOS[kind.unit]} ns{' UTC' if getattr(kind, 'tz', None) else ''}"
    if pa.types.is_decimal(kind) or pa.types.is_integer(kind):
        return "/".join(map(str, scalar.as_py().as_integer_ratio()))
    return repr(scalar.as_py())


def read_exactly(path):
    table = pq.ParquetFile(path).read() if Path(path).suffix == ".parquet" else pa.ipc.open_stream(path).read_all()
    return [
        [name, [exact(each) for each in column]] for name, column in zip(table.column_names, table.columns, strict=True)
    ]


def read_layout(path):
    """The path of each leaf as the schema and the chunks give it, and each column's rows."""
    file = pq.ParquetFile(path)
    leaves = range(file.metadata.num_columns)
    return {
        "schema": [file.schema.column(index).path for index in leaves],
        "chunks": [file.metadata.row_group(0).column(index).path_in_schema for index in leaves],
        "rows": peer.rows(file.read()),
    }


peer.serve(write_held, write_not_held, read_exactly, read_layout)
