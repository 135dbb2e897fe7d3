"""delta-rs and PyIceberg, on the tables of a soak. `s3` has the form of Varve's option."""

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, QueryBuilder, write_deltalake
from pyiceberg.table import StaticTable

import peer


def delta_table(location, s3):
    options = {
        "AWS_ENDPOINT_URL": s3["endpoint"],
        "AWS_REGION": s3["region"],
        "AWS_ACCESS_KEY_ID": s3["credentials"]["accessKeyId"],
        "AWS_SECRET_ACCESS_KEY": s3["credentials"]["secretAccessKey"],
        "AWS_ALLOW_HTTP": "true",
    }
    return DeltaTable(location, storage_options=options)


def delta_append(location, s3, source, round):
    rows = pa.table({"source": [source], "round": pa.array([round], pa.int32())})
    retries = CommitProperties(max_commit_retries=1000)
    write_deltalake(delta_table(location, s3), rows, mode="append", commit_properties=retries)


def delta_read(location, s3):
    query = QueryBuilder().register("t", delta_table(location, s3))
    return peer.rows(pa.table(query.execute("SELECT * FROM t").read_all()))


def iceberg_read(location, s3):
    """`location` is that of a metadata file."""
    properties = {
        "s3.endpoint": s3["endpoint"],
        "s3.region": s3["region"],
        "s3.access-key-id": s3["credentials"]["accessKeyId"],
        "s3.secret-access-key": s3["credentials"]["secretAccessKey"],
    }
    return peer.rows(StaticTable.from_metadata(location, properties).scan().to_arrow())


peer.serve(delta_append, delta_read, iceberg_read)
