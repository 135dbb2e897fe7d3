"""PyIceberg as a client of a REST catalog, with the storage credentials that it vends."""

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import CommitFailedException, ValidationException

import peer


def load(uri, name):
    return RestCatalog("main", uri=uri).load_table(name)


def append(uri, name, ids):
    """Commits each id on its own, again after each lost race."""
    table = load(uri, name)
    for each in ids:
        while True:
            try:
                table.append(pa.Table.from_pylist([{"id": each}], table.schema().as_arrow()))
                break
            except (CommitFailedException, ValidationException):
                table = load(uri, name)


def read(uri, name):
    return peer.rows(load(uri, name).scan().to_arrow())


peer.serve(append, read)
