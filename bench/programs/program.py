"""What the peers' programs share: the Python half of program.js."""

import json
import math
import os
import re
import sys
import time
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

given = json.loads(sys.argv[1])
if not given.get("cold"):
    import pyarrow.parquet as pq
figures = {}

LOCATION = f"{given.get('lake')}/orders"
SMALL = pa.schema([("id", pa.int64()), ("note", pa.string()), ("amount", pa.decimal128(12, 2))])


def serve(rehearse, *jobs):
    """`rehearse` goes through the motions on a table of one row, so that only a cold start times loading."""
    if not given.get("cold") and given["job"] not in ("create", "digest", "generate_tpch"):
        lake = given.get("rehearsal", {}).get("lake", given["folder"])
        rehearse(f"{lake}/rehearsal_{os.getpid()}", small_rows([0]))
    result = {job.__name__: job for job in jobs}[given["job"]]()
    print(json.dumps(figures | (result or {})))


@contextmanager
def timed():
    if given.get("writers", 1) > 1:
        print("ready", flush=True)
        sys.stdin.read()
    start = time.perf_counter()
    yield
    figures["seconds"] = time.perf_counter() - start
    figures["mebibytes"] = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def answer_of(table):
    return {
        "answer": [["null" if value is None else str(value) for value in row.values()] for row in table.to_pylist()]
    }


def run_queries(query):
    texts = json.loads(Path(given["tpch"], "queries.json").read_text())
    with timed():
        results = [query(each["query"]) for each in texts]
    return {"answer": [[str(index), *row] for index, rows in enumerate(results) for row in answer_of(rows)["answer"]]}


def small_rows(ids):
    return pa.table([ids, [f"note {each}" for each in ids], [Decimal("19.90")] * len(ids)], schema=SMALL)


def read(path):
    if not given.get("streaming"):
        return pq.read_table(path)
    file = pq.ParquetFile(path)
    return pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches())


def append_many(open_table, append, conflict):
    """Among several writers, a commit that raises `conflict` is counted as failed and not tried again."""
    commits, times = given["commits"], []
    with timed():
        table = open_table()
        for commit in range(commits):
            first = (given["writer"] * commits + commit) * 10
            rows = small_rows(list(range(first, first + 10)))
            start = time.perf_counter()
            try:
                append(table, rows)
                times.append((time.perf_counter() - start) * 1000)
            except conflict:
                if "writers" not in given:
                    raise
    result = {"unit": "commits", "units": len(times), "failed": commits - len(times)}
    if "writers" in given:
        return result
    tenth = math.ceil(commits / 10)
    return result | {"firstMs": sum(times[:tenth]) / tenth, "lastMs": sum(times[-tenth:]) / tenth}
