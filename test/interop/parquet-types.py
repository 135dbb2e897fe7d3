"""pyarrow, as the judge of what a Parquet file holds."""

import decimal

import pyarrow as pa
import pyarrow.parquet as pq

import peer

WIDER = {pa.float16(): pa.float32(), pa.uint64(): pa.decimal128(20)}


def plain(kind):
    """The type without the hints that change no value, and with the widths that `peer.rows` spells."""
    if isinstance(kind, pa.BaseExtensionType) and kind != pa.uuid():
        return plain(kind.storage_type)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(plain(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(plain(kind.key_type), plain(kind.item_type))
    if pa.types.is_list(kind):
        return pa.list_(plain(kind.value_type))
    return WIDER.get(kind, kind)


def spell_any_year(ticks, unit, spell=peer.spell_instant):
    """Python's dates end in 9999, but the calendar repeats every 400 years."""
    cycles, rest = divmod(ticks, 146_097 * 86_400 * 10 ** peer.DIGITS[unit])
    text = spell(rest, unit)
    year = int(text[:4]) + 400 * cycles
    return (f"{year:04}" if 0 <= year <= 9999 else f"{year:+07}") + text[4:]


def read(file):
    table = pq.ParquetFile(file).read()
    columns = [column.cast(plain(column.type)) for column in table.columns]
    return peer.rows(pa.table(columns, names=table.column_names))


def write_hinted(file):
    """Columns whose Arrow types Parquet records only in the footer's `ARROW:schema`."""
    columns = {
        "dictionary": pa.array(["a"]).dictionary_encode(),
        "large": pa.array([["a"]], pa.large_list(pa.large_string())),
        "pair": pa.array([[1, 2]], pa.list_(pa.int32(), 2)),
        "seconds": pa.array([1], pa.timestamp("s", "Asia/Tokyo")),
        "day": pa.array([86_400_000], pa.date64()),
        "duration": pa.array([1500], pa.duration("ms")),
        "wide": pa.array([decimal.Decimal("1.5")], pa.decimal256(20, 1)),
    }
    pq.write_table(pa.table(columns), file)


peer.spell_instant = spell_any_year
peer.serve(read, write_hinted)
