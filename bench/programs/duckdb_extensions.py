"""DuckDB's own extensions: delta and iceberg on tables that Varve made, and DuckLake on one of its own."""

from importlib.resources import files

import duckdb
from program import LOCATION, answer_of, append_many, given, run_queries, serve, timed

FORMAT = "ducklake" if "inlinedRows" in given else given["format"]
NEEDED = {"delta": ["delta"], "iceberg": ["avro", "iceberg"], "ducklake": ["ducklake"]}

database = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
database.execute("SET TimeZone = 'UTC'")


def load_extension(name):
    path = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}" / f"{name}.duckdb_extension"
    database.load_extension(str(path))


def literal(text):
    return "'" + text.replace("'", "''") + "'"


def attach():
    """Gives the name of the table."""
    if FORMAT == "delta":
        database.execute(f"ATTACH {literal(LOCATION)} AS orders (TYPE delta)")
        return "orders"
    catalog, limit = literal(f"ducklake:{given['lake']}/catalog.ducklake"), given["inlinedRows"]
    database.execute(f"ATTACH {catalog} AS lake (DATA_PATH {literal(LOCATION)}, DATA_INLINING_ROW_LIMIT {limit})")
    return "lake.orders"


def query(sql):
    return database.execute(sql).to_arrow_table()


def rehearse(_location, rows):
    database.from_arrow(rows).fetchall()


def create():
    database.execute(f"CREATE TABLE {attach()} (id BIGINT, note VARCHAR, amount DECIMAL(12,2))")


def aggregate():
    with timed():
        sums = query(f"SELECT status, sum(amount) FROM {FORMAT}_scan({literal(LOCATION)}) GROUP BY ALL")
    return answer_of(sums)


def appends():
    return append_many(attach, lambda table, rows: database.execute(f"INSERT INTO {table} FROM rows"), ())


def queries():
    for name in given["tables"]:
        database.execute(f"CREATE VIEW {name} AS FROM {FORMAT}_scan({literal(given['lake'] + '/' + name)})")
    return run_queries(query)


def digest():
    return answer_of(query(f"SELECT count(*), sum(id), sum(amount) FROM {attach()}"))


def generate_tpch():
    """The tables and the 22 queries come from DuckDB's tpch extension."""
    load_extension("tpch")
    database.execute(f"CALL dbgen(sf = {given['scale']})")
    for (name,) in database.execute("SHOW TABLES").fetchall():
        database.execute(f"COPY {name} TO {literal(given['folder'] + '/' + name + '.parquet')}")
    texts = literal(given["folder"] + "/queries.json")
    database.execute(f"COPY (SELECT query FROM tpch_queries() ORDER BY query_nr) TO {texts} (ARRAY)")


for extension in NEEDED[FORMAT]:
    load_extension(extension)
serve(rehearse, create, aggregate, appends, queries, digest, generate_tpch)
