"""result.h5ad has the tissue's image, where scanpy looks for it and under the spots' positions."""

import json

import matplotlib.image
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scanpy
import tenx

pytestmark = pytest.mark.filterwarnings("ignore:.*squidpy")
SCALE = 0.25


@pytest.fixture
def spots(study):
    data = study.load("spots")[:300].copy()
    del data.obs["slice"]
    data.obsm["spatial"] = np.column_stack([np.unique(axis, return_inverse=True)[1] for axis in data.obsm["spatial"].T])
    return data


def paint(pixels):
    """An image in which each spot's patch has a colour of its own."""
    image, colours = np.ones((400, 400, 3)), np.random.default_rng(0).integers(0, 255, (len(pixels), 3))
    for (x, y), colour in zip((pixels * SCALE).astype(int), colours, strict=True):
        image[y - 5 : y + 6, x - 5 : x + 6] = colour / 255
    return image, colours


def write_image(folder, pixels):
    folder.mkdir(exist_ok=True)
    image, colours = paint(pixels)
    matplotlib.image.imsave(folder / "tissue_hires_image.png", (255 * image).round().astype("u1"))
    (folder / "scalefactors_json.json").write_text(json.dumps({"tissue_hires_scalef": SCALE}))
    return colours


def colours_under_spots(result, library=None):
    stored = result.uns["spatial"][library or result.obs["slice"].iloc[0]]
    x, y = (result.obsm["spatial"] * stored["scalefactors"]["tissue_hires_scalef"]).astype(int).T
    return stored["images"]["hires"][y, x]


def test_space_rangers_image(study, spots, tmp_path):
    spots.obsm["spatial"] = 60 * spots.obsm["spatial"] + 100
    tenx.write_h5(tmp_path / "filtered_feature_bc_matrix.h5", spots)
    tenx.write_positions(tmp_path / "spatial/tissue_positions.csv", spots)
    colours = write_image(tmp_path / "spatial", spots.obsm["spatial"])
    result = study.run(spots=tmp_path, ranks=2).h5ad()
    np.testing.assert_array_equal(colours_under_spots(result), colours)
    assert scanpy.pl.spatial(result, color="type1", show=False)[0].images[0].get_array().shape == (400, 400, 3)
    plt.close()


@pytest.mark.parametrize("matrix", ["filtered", "raw"])
def test_visium_hds_image_is_turned_to_its_grid(study, spots, tmp_path, matrix):
    column, row = spots.obsm["spatial"].T + 1
    spots.obs_names = [f"s_008um_{r:05}_{c:05}-1" for r, c in zip(row, column, strict=True)]
    pixels = np.column_stack([100 + 60 * row + 3 * column, 1500 - 60 * column - 3 * row])
    tenx.write_h5(tmp_path / f"{matrix}_feature_bc_matrix.h5", spots)
    colours = write_image(tmp_path / "spatial", pixels)
    table = dict(zip(tenx.RANGER_COLUMNS, [(row > 2).astype("u1"), row, column, *pixels.T[::-1]], strict=True))
    pd.DataFrame({"barcode": spots.obs_names} | table).to_parquet(tmp_path / "spatial/tissue_positions.parquet")
    kept = row > (2 if matrix == "raw" else 0)
    np.testing.assert_array_equal(colours_under_spots(study.run(spots=tmp_path).h5ad()), colours[kept])


def test_the_images_of_an_h5ad_file_go_with_their_libraries(study, spots):
    spots.obsm["spatial"] = 60 * spots.obsm["spatial"] + 100
    spots.obs["library_id"] = np.repeat(["a", "b"], 150)
    image, colours = paint(spots.obsm["spatial"])
    scales = {"tissue_hires_scalef": SCALE, "spot_diameter_fullres": 33.0}
    spots.uns["spatial"] = {"b": {"images": {"hires": image.astype("f4")}, "scalefactors": scales}}
    result = study.run(spots=spots).h5ad()
    np.testing.assert_array_equal(colours_under_spots(result[150:], "b"), colours[150:])
    assert result.uns["spatial"]["b"]["scalefactors"]["spot_diameter_fullres"] == 33
    assert (colours_under_spots(result[:150], "a") == 255).all()


def test_scanpy_draws_a_result_without_an_image(study, spots):
    spots.obs["slice"] = "a/b"
    result = study.run(spots=spots).h5ad()
    assert set(result.obs["library_id"]) == set(result.uns["spatial"]) == {"a_b"}
    panels = scanpy.pl.spatial(result, color=["type2", "niche"], show=False)
    assert [len(panel.collections[0].get_paths()) for panel in panels] == [300, 300]
    plt.close()
