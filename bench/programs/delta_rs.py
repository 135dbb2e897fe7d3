"""delta-rs, with its defaults, which include Snappy."""

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from deltalake.exceptions import CommitFailedError
from program import LOCATION, SMALL, answer_of, append_many, given, read, serve, timed


def storage_of(s3):
    return s3 and {
        "AWS_ENDPOINT_URL": s3["endpoint"],
        "AWS_REGION": s3["region"],
        "AWS_ACCESS_KEY_ID": s3["credentials"]["accessKeyId"],
        "AWS_SECRET_ACCESS_KEY": s3["credentials"]["secretAccessKey"],
        "AWS_ALLOW_HTTP": "true",
    }


STORAGE = storage_of(given.get("s3"))


def open_table():
    return DeltaTable(LOCATION, storage_options=STORAGE)


def query(sql):
    return pa.table(QueryBuilder().register("orders", open_table()).execute(sql).read_all())


def rehearse(location, rows):
    storage = storage_of(given.get("rehearsal", {}).get("s3"))
    write_deltalake(location, rows, storage_options=storage)
    QueryBuilder().register("t", DeltaTable(location, storage_options=storage)).execute("SELECT * FROM t").read_all()


def create():
    DeltaTable.create(LOCATION, SMALL, storage_options=STORAGE)


def load():
    with timed():
        rows = read(given["orders"])
        write_deltalake(LOCATION, rows, partition_by=given.get("partitionBy"), storage_options=STORAGE)


def aggregate():
    with timed():
        sums = query("SELECT status, sum(amount) FROM orders GROUP BY status")
    return answer_of(sums)


def delete():
    with timed():
        open_table().delete(given["where"])


def reprice():
    with timed():
        open_table().update({"amount": "amount + 1"}, predicate=given["where"])


def upsert():
    with timed():
        merge = open_table().merge(read(given["changes"]), "t.id = s.id", source_alias="s", target_alias="t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()


def appends():
    return append_many(open_table, lambda table, rows: write_deltalake(table, rows, mode="append"), CommitFailedError)


def plan():
    with timed():
        files = DeltaTable(given["wide"]).file_uris(file_pruning_predicate=given["where"])
    return {"answer": [[str(len(files))]]}


def digest():
    return answer_of(query("SELECT count(*), sum(id), sum(amount) FROM orders"))


serve(rehearse, create, load, aggregate, delete, reprice, upsert, appends, plan, digest)
