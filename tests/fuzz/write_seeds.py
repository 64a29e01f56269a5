"""Writes small, sound Parquet files and zarr arrays for the fuzzers to start from. usage: write_seeds.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import zarr
from pyarrow import parquet
from zarr import codecs

folder = Path(sys.argv[1])
numbers = pa.array([1.5, None, -3, 40] * 5)
table = pa.table(
    {
        "name": ["ab", "abc", None, "b"] * 5,
        "whole": pa.array(range(-9, 11), pa.int32()),
        "real": numbers,
        "decimal": numbers.cast(pa.decimal128(20, 2)),
        "half": numbers.cast(pa.float16()),
        "list": [[1, 2]] * 20,
        "flag": [True, False] * 10,
    }
)
newer = {"name": "DELTA_BYTE_ARRAY", "whole": "DELTA_BINARY_PACKED", "real": "BYTE_STREAM_SPLIT"}
for packing in ("none", "snappy", "gzip", "zstd", "lz4"):
    for version, options in {"1.0": {}, "2.0": {"use_dictionary": False, "column_encoding": newer}}.items():
        path = folder / f"parquet.corpus/{packing}-{version}"
        parquet.write_table(table, path, compression=packing, data_page_version=version, store_schema=False, **options)

layouts = [
    {"zarr_format": 2},
    {"zarr_format": 2, "compressors": None, "order": "F"},
    {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
    {"compressors": None, "shards": (4, 4)},
]
for n, layout in enumerate(layouts):
    for kind in ("f4", ">i2", "U2", "T"):
        stored = {}
        values = np.arange(1, 25).reshape(6, 4).astype(kind)
        names = {"chunk_key_encoding": {"name": "v2", "separator": "."}}
        zarr.create_array(stored, data=values, chunks=(2, 2), **layout, **names)
        description = stored.get("zarr.json", stored.get(".zarray"))
        seed = description.to_bytes() + b"\0" + stored["0.0"].to_bytes()
        (folder / f"zarr.corpus/{n}-{kind[-2:]}").write_bytes(seed)
