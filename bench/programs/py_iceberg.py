"""PyIceberg, with the SQLite catalog that its guide starts with."""

import pyarrow as pa
import pyarrow.compute as pc
from program import LOCATION, SMALL, answer_of, append_many, given, read, serve, timed
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.table import StaticTable

NAME = "bench.orders"
STORAGE = {}
if s3 := given.get("s3"):
    STORAGE = {
        "s3.endpoint": s3["endpoint"],
        "s3.region": s3["region"],
        "s3.access-key-id": s3["credentials"]["accessKeyId"],
        "s3.secret-access-key": s3["credentials"]["secretAccessKey"],
    }

catalog = SqlCatalog("bench", uri=f"sqlite:///{given['folder']}/catalog.db", warehouse=given["lake"], **STORAGE)


def open_table():
    return catalog.load_table(NAME)


def create_table(schema):
    catalog.create_namespace("bench")
    properties = {"write.parquet.compression-codec": given["compression"]}
    return catalog.create_table(NAME, schema, location=LOCATION, properties=properties)


def rehearse(location, rows):
    scratch = SqlCatalog("rehearsal", uri="sqlite:///:memory:", warehouse=location)
    scratch.create_namespace("bench")
    table = scratch.create_table(NAME, rows.schema)
    table.append(rows)
    table.scan().to_arrow()


def create():
    create_table(SMALL)


def load():
    with timed():
        rows = read(given["orders"])
        table = create_table(rows.schema)
        if column := given.get("partitionBy"):
            with table.update_spec() as spec:
                spec.add_identity(column)
        table.append(rows)


def aggregate():
    with timed():
        rows = open_table().scan(selected_fields=("status", "amount")).to_arrow()
        sums = rows.group_by("status").aggregate([("amount", "sum")])
    return answer_of(sums.select(["status", "amount_sum"]))


def delete():
    with timed():
        open_table().delete(given["where"])


def upsert():
    with timed():
        open_table().upsert(read(given["changes"]), join_cols=["id"])


def append_rows(table, rows):
    try:
        table.append(rows)
    except CommitFailedException:
        # Or every later commit of this writer would fail too.
        table.refresh()
        raise


def appends():
    return append_many(open_table, append_rows, CommitFailedException)


def plan():
    with timed():
        files = list(StaticTable.from_metadata(given["wide"]).scan(given["where"]).plan_files())
    return {"answer": [[str(len(files))]]}


def digest():
    # A table that Varve wrote is in no catalog.
    table = StaticTable.from_metadata(LOCATION) if given.get("peerReads") else open_table()
    rows = table.scan(selected_fields=("id", "amount")).to_arrow()
    sums = {name: [pc.sum(rows[name])] for name in ("id", "amount")}
    return answer_of(pa.table({"rows": [len(rows)], **sums}))


serve(rehearse, create, load, aggregate, delete, upsert, appends, plan, digest)
