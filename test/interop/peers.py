"""delta-rs and PyIceberg, as functions that the tests call."""

import datetime
import decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import CommitProperties, DeltaTable, QueryBuilder, write_deltalake
from pyiceberg import expressions
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable

import peer

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)


def delta_at(location, version=None, time=None):
    table = DeltaTable(location, version=version)
    if time is not None:
        table.load_as_version(EPOCH + datetime.timedelta(milliseconds=time))
    return table


def delta_read(location, version=None, time=None):
    query = QueryBuilder().register("t", delta_at(location, version, time))
    return peer.rows(pa.table(query.execute("SELECT * FROM t").read_all()))


def delta_plain_ids(location):
    """Through pyarrow's reader, which has no deletion vectors."""
    return sorted(DeltaTable(location).to_pyarrow_table(columns=["id"])["id"].to_pylist())


def delta_ids(location, column, op, value, kind):
    """Through DataFusion, which skips files by the log's statistics and row groups by the footers'."""
    text = "'" + value.replace("'", "''") + "'"
    stored = pa.schema(DeltaTable(location).schema().to_arrow()).field(column).type
    if kind == "binary":
        constant = f"X'{value[2:]}'"
    elif pa.types.is_timestamp(stored):
        zone = 'Some("UTC")' if stored.tz else "None"
        constant = f"arrow_cast({text}, 'Timestamp(Microsecond, {zone})')"
    else:
        constant = f"CAST({text} AS {'bigint' if kind == 'long' else kind})"
    query = QueryBuilder().register("t", DeltaTable(location))
    found = query.execute(f'SELECT id FROM t WHERE "{column}" {op} {constant}').read_all()
    return sorted(pa.table(found)["id"].to_pylist())


def delta_changes(location, version):
    return peer.rows(pa.table(DeltaTable(location).load_cdf(starting_version=version).read_all()))


def delta_write(location, file, partition_by=None):
    retries = CommitProperties(max_commit_retries=1000)
    write_deltalake(location, pq.read_table(file), mode="append", partition_by=partition_by, commit_properties=retries)


def write_parquet(file, columns, options):
    """`columns` has Python's text for an Arrow array, by each column's name."""
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    names = {"pa": pa, "datetime": datetime, "Decimal": decimal.Decimal}
    pq.write_table(pa.table({name: eval(text, names) for name, text in columns.items()}), file, **options)


def delta_update(location, where, assignments):
    DeltaTable(location).update(updates=assignments, predicate=where)


def delta_delete(location, where):
    DeltaTable(location).delete(where)


def delta_vacuum(location):
    return delta_at(location).vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False, full=True)


def delta_checkpoint(location):
    DeltaTable(location).create_checkpoint()


def iceberg_read(location, version=None, time=None, ref=None):
    table = StaticTable.from_metadata(location)
    snapshot = table.current_snapshot() if ref is None else table.snapshot_by_name(ref)
    if version is not None:
        (snapshot,) = (each for each in table.snapshots() if each.sequence_number == version)
    if time is not None:
        snapshot = table.snapshot_as_of_timestamp(time)
    return peer.rows(table.scan(snapshot_id=snapshot.snapshot_id).to_arrow())


def iceberg_ids(location, column, op, value, kind):
    parse = {
        "boolean": lambda text: text == "true",
        "int": int,
        "long": int,
        "float": float,
        "double": float,
        "decimal": decimal.Decimal,
        "timestamptz": lambda text: text.replace("Z", "+00:00"),
        "binary": lambda text: bytes.fromhex(text[2:]),
    }.get(kind.partition("(")[0], str)
    test = {"=": expressions.EqualTo, "<=": expressions.LessThanOrEqual, ">=": expressions.GreaterThanOrEqual}[op]
    # PyIceberg takes a column that a file lacks from its partition only if that column is selected.
    scan = StaticTable.from_metadata(location).scan(test(column, parse(value)), selected_fields=tuple({"id", column}))
    return sorted(scan.to_arrow()["id"].to_pylist())


def iceberg_catalog(location):
    return SqlCatalog("test", uri=f"sqlite:///{location}.db", warehouse=str(Path(location).parent))


def iceberg_write(location, file, partition_by=None):
    """Gives the path of the new metadata file, as `iceberg_delete` does."""
    rows = pq.read_table(file)
    catalog = iceberg_catalog(location)
    catalog.create_namespace_if_not_exists("test")
    table = catalog.create_table_if_not_exists("test.table", rows.schema, location=location)
    if partition_by:
        with table.update_spec() as spec:
            for column, transform in partition_by:
                spec.add_field(column, transform)
    table.append(rows)
    return table.metadata_location


def iceberg_register(location, metadata):
    """Lets `iceberg_write` go on from a metadata file that another engine wrote."""
    catalog = iceberg_catalog(location)
    catalog.create_namespace_if_not_exists("test")
    catalog.register_table("test.table", metadata)


def iceberg_delete(location, where):
    table = iceberg_catalog(location).load_table("test.table")
    table.delete(where)
    return table.metadata_location


def iceberg_expire(location):
    """Expires every snapshot but the current one."""
    table = iceberg_catalog(location).load_table("test.table")
    old = [each.snapshot_id for each in table.snapshots() if each != table.current_snapshot()]
    table.maintenance.expire_snapshots().by_ids(old).commit()
    return table.metadata_location


peer.serve(
    delta_read,
    delta_plain_ids,
    delta_ids,
    delta_changes,
    delta_write,
    write_parquet,
    delta_update,
    delta_delete,
    delta_vacuum,
    delta_checkpoint,
    iceberg_read,
    iceberg_ids,
    iceberg_write,
    iceberg_register,
    iceberg_delete,
    iceberg_expire,
)
