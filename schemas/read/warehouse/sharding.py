"""Copies a warehouse's typed rows into shards that each hold whole patients."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import orjson

from schemas.read.warehouse.columns import KINDS
from schemas.read.warehouse.database import connect, explained, file_list, literal
from schemas.read.warehouse.staging import Warehouse

STAYS_A_SHARD = 1000
FEWEST_SHARDS, MOST_SHARDS = 2, 200
MOST_AT_ONCE = 4


def cut_into_shards(warehouse: Warehouse, homes: Mapping[str, str], progress: Callable[[int, int], None]) -> None:
    """A key that has a home goes to that key's shard. Each file is cut by itself, so that it is sorted in memory."""
    with warehouse.opened() as connection:
        stays = connection.execute("SELECT count(*) FROM stays").fetchall()[0][0]
        pairs = """SELECT pair[1] AS patient, pair[2] AS home FROM unnest(from_json(?, '[["VARCHAR"]]')) AS t(pair)"""
        given = orjson.dumps(list(homes.items())).decode()
        connection.execute(f"COPY ({pairs}) TO {literal(warehouse.folder / 'homes.parquet')}", [given])
    warehouse.shards = min(max(math.ceil(stays / STAYS_A_SHARD), FEWEST_SHARDS), MOST_SHARDS)
    files = [file for kind in KINDS for file in warehouse.files(kind)]
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_AT_ONCE))
    try:
        for done, _ in enumerate(pool.map(partial(_cut, warehouse), files, range(len(files))), 1):
            progress(done, len(files))
    finally:
        pool.shutdown(cancel_futures=True)


def _cut(warehouse: Warehouse, file: Path, number: int) -> None:
    homes, out = file_list([warehouse.folder / "homes.parquet"]), file.parents[1] / f"cut-{number:06}"
    rows = f"read_parquet({file_list([file])}, hive_partitioning = false) AS rows"
    shard = f"hash(coalesce(home, patient)) % {warehouse.shards} AS shard"
    query = f"SELECT rows.*, {shard} FROM {rows} LEFT JOIN read_parquet({homes}) USING (patient)"
    with (
        closing(connect(warehouse.folder, f"spill-{out.name}", warehouse.memory_mb)) as connection,
        explained("[tables]"),
    ):
        connection.execute(f"COPY ({query}) TO {literal(out)} (FORMAT parquet, PARTITION_BY shard)")


def shards_of(warehouse: Warehouse, keys: Iterable[str]) -> dict[str, int]:
    with closing(connect(warehouse.folder, "spill", warehouse.memory_mb)) as connection:
        query = f"""SELECT key, hash(key) % {warehouse.shards} FROM unnest(from_json(?, '["VARCHAR"]')) AS t(key)"""
        return dict(connection.execute(query, [orjson.dumps(list(keys)).decode()]).fetchall())
