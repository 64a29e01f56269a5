"""Memory is predicted before a run, and a run that cannot fit does not start."""

import re

import pytest
from conftest import Study, refusal, spotwise

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    sizes = ["--spots", 200000, "--types", 30, "--genes", 100, "--spot-counts", 30, "--reference-cells", 600]
    return Study(tmp_path_factory, *sizes)


@pytest.mark.parametrize("ranks", [1, 3])
def test_check_predicts_the_peak(atlas, tmp_path, ranks):
    options = ["--sample-spots", 1000]
    report = spotwise("check", *atlas.arguments(tmp_path / "out", *options)[1:], "--ranks", ranks).stdout
    assert not (tmp_path / "out").exists()
    predicted = 1e6 * int(re.search(r"peak memory +(\d+) MB", report)[1])
    peak = max(atlas.run(*options, ranks=ranks).record["by_rank"]["peak_bytes"])
    assert predicted == pytest.approx(peak, rel=0.25)


def test_the_prediction_holds_where_the_reports_maps_take_most(tmp_path_factory):
    sizes = ["--spots", 60000, "--slices", 1, "--types", 30, "--genes", 300, "--spot-counts", 100]
    record = Study(tmp_path_factory, *sizes).run(ranks=2).record
    assert record["predicted_peak_bytes"] == pytest.approx(max(record["by_rank"]["peak_bytes"]), rel=0.25)


def test_the_prediction_holds_where_the_niches_take_most(tmp_path_factory):
    sizes = ["--spots", 400000, "--slices", 1, "--types", 30, "--genes", 100, "--spot-counts", 30]
    record = Study(tmp_path_factory, *sizes).run("--gcn-weight", 0).record
    assert record["predicted_peak_bytes"] == pytest.approx(max(record["by_rank"]["peak_bytes"]), rel=0.15)


def test_a_run_that_cannot_fit_names_ranks_that_would(atlas, tmp_path):
    options = ["--sample-spots", 1000, "--memory-limit", "150MB"]
    done = spotwise(*atlas.arguments(tmp_path / "out", *options), status=2)
    assert "partition" not in done.stderr
    ranks = int(re.search(r"(\d+) ranks with that much each would do", refusal(done))[1])
    assert max(atlas.run(*options, ranks=ranks).record["by_rank"]["peak_bytes"]) < 150e6


def test_slurms_limit_is_shared_by_a_nodes_ranks(study, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "120")
    message = refusal(spotwise(*study.arguments(tmp_path), status=2, ranks=3))
    assert "42 MB (its share of the SLURM job's memory). No number of ranks" in message


@pytest.mark.parametrize("options", [[], ["--split-counts"]])
def test_the_prediction_holds_for_deep_spots(tmp_path_factory, options):
    sizes = ["--spots", 800, "--genes", 12000, "--types", 12, "--cells-per-spot", 10, "--spot-counts", 30000]
    deep = Study(tmp_path_factory, *sizes, "--reference-cells", 240)
    record = deep.run("--sample-spots", 200, "--calibration-steps", 5, *options).record
    assert record["predicted_peak_bytes"] == pytest.approx(max(record["by_rank"]["peak_bytes"]), rel=0.25)


def test_a_large_slice_takes_little_memory_for_each_spot_and_gives_the_same(tmp_path_factory):
    """The limit makes the tiles small."""
    sizes = ["--slices", 1, "--types", 60, "--genes", 100, "--spot-counts", 20, "--reference-cells", 600]
    options = ["--sample-spots", 1000, "--epochs", 5]
    small, large = (Study(tmp_path_factory, "--spots", spots, *sizes) for spots in (160000, 480000))
    runs = [study.run(*options, "--memory-limit", "320MB") for study in (small, large)]
    peaks = [run.record["by_rank"]["peak_bytes"][0] for run in runs]
    assert peaks[1] - peaks[0] < 320000 * 150, "a table of fractions takes 240 bytes a spot"
    assert sorted(path.name for path in runs[1].folder.iterdir()) == sorted([*runs[1].record["files"], "run.json"])
    assert runs[0].csv == small.run(*options).csv
