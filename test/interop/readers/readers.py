"""Polars, Daft and DuckDB's extensions, each as a function that reads a table."""

import os
from importlib.resources import files

# Daft reports its use as soon as it is imported.
os.environ.update(DO_NOT_TRACK="true", DAFT_ANALYTICS_ENABLED="0", DAFT_PROGRESS_BAR="0")

import daft
import duckdb
import polars
import pyarrow.parquet
from pyiceberg.table import StaticTable

import peer

DUCKDB = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
for name in ("avro", "delta", "iceberg"):
    path = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}" / f"{name}.duckdb_extension"
    DUCKDB.load_extension(str(path))
DUCKDB.execute("SET TimeZone = 'UTC'")


def polars_read(format, location):
    if format == "delta":
        return polars.scan_delta(location).collect().to_arrow()
    return polars.scan_iceberg(StaticTable.from_metadata(location)).collect().to_arrow()


def daft_read(format, location):
    # Given no settings, Daft may ask a metadata service for a region.
    config = daft.io.IOConfig(s3=daft.io.S3Config(region_name="us-east-1", anonymous=True))
    if format == "delta":
        return daft.read_deltalake(location, io_config=config).to_arrow()
    return daft.read_iceberg(StaticTable.from_metadata(location), io_config=config).to_arrow()


def duckdb_read(format, location):
    return DUCKDB.execute(f"FROM {format}_scan(?)", [location]).to_arrow_table()


def pyarrow_read(format, location):
    """Takes one data file, since pyarrow knows no table format."""
    return pyarrow.parquet.read_table(location)


def read(reader, format, location, ids=None):
    """The whole table is decoded, even if only the rows with some `ids` are given."""
    reads = {"polars": polars_read, "daft": daft_read, "duckdb": duckdb_read, "pyarrow": pyarrow_read}
    table = reads[reader](format, location)
    if ids is None:
        return peer.rows(table)
    positions = {value: position for position, value in enumerate(table["id"].to_pylist())}
    return [row for id in ids if id in positions for row in peer.rows(table.slice(positions[id], 1))]


peer.serve(read)
