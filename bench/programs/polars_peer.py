"""Polars. It finds a table's files through delta-rs or PyIceberg, and reads them itself."""

import polars as pl
from program import LOCATION, answer_of, given, serve, timed

IS_DELTA = given["format"] == "delta"
if not IS_DELTA:
    from pyiceberg.catalog.sql import SqlCatalog
    from pyiceberg.table import StaticTable


def catalog_of(location):
    return SqlCatalog("bench", uri=f"sqlite:///{location}.db", warehouse=given["lake"])


def write(location, rows):
    if IS_DELTA:
        return rows.sink_delta(location)
    catalog = catalog_of(location)
    catalog.create_namespace("bench")
    properties = {"write.parquet.compression-codec": given["compression"]}
    schema = rows.collect_schema().to_arrow(compat_level=pl.CompatLevel.oldest())
    return rows.sink_iceberg(catalog.create_table("bench.t", schema, location, properties=properties), mode="append")


def scan(location, is_own=True):
    if IS_DELTA:
        return pl.scan_delta(location)
    return pl.scan_iceberg(
        catalog_of(location).load_table("bench.t") if is_own else StaticTable.from_metadata(location)
    )


def rehearse(location, rows):
    write(location, pl.from_arrow(rows).lazy())
    scan(location).collect()


def load():
    with timed():
        write(LOCATION, pl.scan_parquet(given["orders"]))


def aggregate():
    with timed():
        sums = scan(LOCATION, is_own=False).group_by("status").agg(pl.sum("amount")).collect()
    return answer_of(sums.to_arrow())


def digest():
    return answer_of(scan(LOCATION).select(pl.len(), pl.sum("id"), pl.sum("amount")).collect().to_arrow())


serve(rehearse, load, aggregate, digest)
