"""The positions of a SpatialData's table, where only its shapes have them."""

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from ._core import InputError


def centres_of_shapes(container: object, table: AnnData, name: str) -> NDArray[np.float64] | None:
    """In the shapes' own coordinates, with NaN for a row that has no shape."""
    shapes, links = getattr(container, "shapes", {}), table.uns.get("spatialdata_attrs", {})
    keys = links.get("region_key"), links.get("instance_key")
    if not all(key in table.obs for key in keys):
        return None
    regions, instances = (table.obs[key] for key in keys)
    shaped = [region for region in regions.unique() if region in shapes]
    if not shaped:
        return None
    centres = np.full((table.n_obs, 2), np.nan)
    for region in shaped:
        rows = (regions == region).to_numpy()
        points = shapes[region].geometry.centroid
        found = pd.DataFrame({"x": points.x, "y": points.y}).set_axis(points.index.astype(str))
        if not found.index.is_unique:
            raise InputError(f"{name}: the shapes '{region}' repeat a name, so a spot may lie at either")
        centres[rows] = found.reindex(instances[rows].astype(str))
    return centres
