"""Writes data sets in 10x's formats."""

import gzip

import h5py
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp

RANGER_COLUMNS = ["in_tissue", "array_row", "array_col", "pxl_row_in_fullres", "pxl_col_in_fullres"]


def with_antibody(data):
    """The counts and the features, with an antibody that bears a gene's name."""
    names = list(data.var_names)
    features = {"id": [f"ID{n}" for n in range(len(names) + 1)], "name": names + names[:1]}
    features["feature_type"] = ["Gene Expression"] * len(names) + ["Antibody Capture"]
    return sp.hstack([data.X, np.full((data.n_obs, 1), 900)], "csr", "int32"), features


def write_group(group, counts, barcodes, lists):
    arrays = {"data": counts.data.astype("int32"), "indices": counts.indices.astype("int64"), "indptr": counts.indptr}
    for name, values in arrays.items():
        group.create_dataset(name, data=values, compression="gzip", shuffle=True, chunks=(min(5000, len(values)),))
    group["shape"] = counts.shape[::-1]
    group.update({name: np.array(list(text), "S") for name, text in (lists | {"barcodes": barcodes}).items()})


def write_h5(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    counts, features = with_antibody(data)
    with h5py.File(path, "w") as file:
        write_group(
            file.create_group("matrix"), counts, data.obs_names, {f"features/{k}": v for k, v in features.items()}
        )
    return path


def write_v2_h5(path, genomes):
    with h5py.File(path, "w") as file:
        for name, data in genomes.items():
            write_group(
                file.create_group(name), data.X, data.obs_names, {"genes": data.var_names, "gene_names": data.var_names}
            )
    return path


def write_mtx(folder, data, prefix="", compressed=True):
    folder.mkdir(parents=True, exist_ok=True)
    counts, features = with_antibody(data)
    entries = counts.T.tocoo()
    order = np.random.default_rng(0).permutation(entries.nnz)
    with (gzip.open if compressed else open)(folder / f"{prefix}matrix.mtx{'.gz' * compressed}", "wb") as file:
        scipy.io.mmwrite(
            file, sp.coo_matrix((entries.data[order], (entries.row[order], entries.col[order])), entries.shape)
        )
    pd.DataFrame(features).to_csv(folder / f"{prefix}features.tsv", sep="\t", header=False, index=False, quoting=1)
    data.obs[[]].to_csv(folder / f"{prefix}barcodes.tsv.gz", header=False)
    return folder


def write_positions(path, data, header=True):
    """In another order than the matrix, as Space Ranger's are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    x, y = data.obsm["spatial"].T
    columns = dict(zip(RANGER_COLUMNS, [data.obs.get("in_tissue", 1), 0, 0, y, x], strict=True))
    pd.DataFrame(columns, data.obs_names)[::-1].to_csv(path, header=header, index_label="barcode")
    return path
