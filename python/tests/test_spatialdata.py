"""A real SpatialData, whose positions are only in its shapes."""

import numpy as np
import pandas as pd
import pytest
import spotwise
from conftest import QUICK

spatialdata = pytest.importorskip("spatialdata")
geopandas = pytest.importorskip("geopandas")


def with_shapes(tissue):
    """Circles in one slice and squares in the other, in another order than the table's, under the same numbers."""
    table, shapes = tissue.copy(), {}
    points = table.obsm.pop("spatial")
    table.obs = pd.DataFrame({"element": table.obs["slice"], "number": np.arange(len(table)) % 300})
    for name in ("slice1", "slice2"):
        rows = np.flatnonzero(table.obs["element"] == name)[::-1]
        centres = geopandas.GeoSeries.from_xy(*points[rows].T, index=rows % 300)
        columns = (
            {"geometry": centres, "radius": 0.3} if name == "slice1" else {"geometry": centres.buffer(0.25).envelope}
        )
        shapes[name] = spatialdata.models.ShapesModel.parse(geopandas.GeoDataFrame(columns))
    table = spatialdata.models.TableModel.parse(table, list(shapes), "element", "number")
    return spatialdata.SpatialData(shapes=shapes, tables={"table": table})


def test_it_gives_what_the_same_positions_in_obsm_give(tissue, reference, expected, tmp_path):
    with_shapes(tissue).write(tmp_path / "before.zarr")
    held = spatialdata.read_zarr(tmp_path / "before.zarr")
    assert (spotwise.pool(held, 2).X != spotwise.pool(tissue, 2).X).nnz == 0
    with pytest.raises(ValueError, match="sede"):
        spotwise.deconvolve(held, reference, sede=1)
    assert "spatial" not in held["table"].obsm

    model = spotwise.deconvolve(held, reference, **QUICK)
    np.testing.assert_allclose(held["table"].obsm["spotwise"], expected, atol=1e-6)
    np.testing.assert_allclose(held["table"].obsm["spatial"], tissue.obsm["spatial"])
    assert len(spotwise.pl.pies(held, slice="slice2").axes[0].collections) == 4
    np.testing.assert_allclose(model.split_counts(with_shapes(tissue))["type1"].obsm["spatial"], tissue.obsm["spatial"])
    spotwise.to_obs(held, prefix="CD4+ ")
    held.write(tmp_path / "after.zarr")
    assert "CD4__type1" in spatialdata.read_zarr(tmp_path / "after.zarr")["table"].obs


def test_one_of_several_tables_can_be_chosen_and_a_spot_may_lack_its_shape(tissue, reference):
    held = with_shapes(tissue)
    held["other"] = held["table"].copy()
    held["slice1"] = held["slice1"].iloc[2:]
    with pytest.raises(ValueError, match="has the tables"):
        spotwise.deconvolve(held, reference)
    with pytest.warns(spotwise.SpotwiseWarning, match="2 spots have no position"):
        one = spatialdata.SpatialData(shapes=dict(held.shapes), tables={"other": held["other"]})
        spotwise.deconvolve(one, reference, **QUICK)
    assert "spotwise" in held["other"].obsm
