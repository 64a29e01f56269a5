"""The result does not depend on how the work is shared out."""

import subprocess

import numpy as np
import pytest
from conftest import BUILD, Study, command, refusal, spotwise


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """More spots than the sample, or than a rank streams at once."""
    return Study(tmp_path_factory, "--spots", 20000, "--slices", 1, "--genes", 200, "--spot-counts", 200)


@pytest.fixture(scope="module")
def shuffled_run(large):
    """The spots' new order, their file, the options, and the run on one rank and thread."""
    spots = large.load("spots")
    order = np.random.default_rng(0).permutation(spots.n_obs)
    shuffled = large.save(spots[order].copy())
    options = ["--sample-spots", 1000]
    return order, shuffled, options, large.run(*options, spots=shuffled, threads=1)


def test_one_shuffled_slice_gives_the_same_bytes_on_any_ranks_and_threads(large, shuffled_run):
    order, shuffled, options, one = shuffled_run
    for ranks, threads in [(1, 2), (1, 5), (2, 1), (3, 1), (3, 2)]:
        other = large.run(*options, spots=shuffled, ranks=ranks, threads=threads)
        assert other.csv == one.csv, (ranks, threads)
        assert other.record["by_rank"]["threads"] == [threads] * ranks
    assert other.record["test"] == one.record["test"]
    np.testing.assert_array_equal(other.h5ad().layers["gcn"], one.h5ad().layers["gcn"])
    assert list(other.h5ad().obs_names) == list(large.load("spots").obs_names[order])
    assert max(other.record["by_rank"]["spots"]) < 20000 / 3 + 128
    assert min(other.record["by_rank"]["halo_bytes_sent"]) > 0
    assert np.abs(one.fractions - large.run(*options).fractions[order]).mean() < 1e-6


def test_a_deep_sample_is_thinned_alike_on_any_ranks(tmp_path_factory):
    sizes = ["--spots", 2500, "--slices", 1, "--genes", 1200, "--types", 6, "--spot-counts", 30000]
    deep = Study(tmp_path_factory, *sizes)
    one = deep.run("--gcn-weight", 0)
    assert deep.run("--gcn-weight", 0, ranks=3).csv == one.csv


def test_shuffled_spots_take_no_message_to_every_rank(large, shuffled_run):
    _, shuffled, options, one = shuffled_run
    many = large.run(*options, spots=shuffled, ranks=16, threads=1)
    assert many.csv == one.csv
    assert (many.folder / "report.html").read_bytes() == (one.folder / "report.html").read_bytes()
    (stream,) = (stage for stage in many.record["stages"] if stage["name"] == "stream")
    # Three exchanges, of four steps in which a size and its bytes each leave and arrive.
    assert max(stream["by_rank"]["messages"]) <= 3 * 4 * 4


def test_maps_in_squares_are_the_same_on_any_ranks(tmp_path_factory):
    atlas = Study(
        tmp_path_factory, "--spots", 160_000, "--slices", 4, "--types", 4, "--genes", 100, "--spot-counts", 50
    )
    one, three = (
        (atlas.run("--sample-spots", 600, ranks=ranks).folder / "report.html").read_text() for ranks in (1, 3)
    )
    assert one.count('"grid":') == 4
    assert three == one


def test_a_large_job_leaves_learning_to_a_few_ranks_with_the_same_bytes(large):
    spots = large.load("spots")
    spots.X = spots.X.multiply((np.arange(spots.n_obs) % 50 > 0)[:, None]).tocsr()
    path, options = large.save(spots), ["--sample-spots", 1000]
    one = large.run(*options, spots=path)

    def run(ranks, *more):
        result = large.run(*options, *more, spots=path, ranks=ranks, threads=1)
        stages = {stage["name"]: stage["by_rank"] for stage in result.record["stages"]}
        learners = [rank for rank, seconds in enumerate(stages["train"]["seconds"]) if seconds > 0]
        return result, stages, learners

    five, stages, learners = run(5)
    assert (five.csv, learners) == (one.csv, [0, 1, 2, 3])
    assert "link ahead" not in stages

    many, stages, learners = run(16)
    assert (many.csv, learners) == (one.csv, [0])
    assert (many.folder / "report.html").read_bytes() == (one.folder / "report.html").read_bytes()
    assert many.record["by_rank"]["spots"][0] == 0
    assert min(stages["link ahead"]["bytes_sent"][1:]) > 100 * max(stages["link"]["bytes_sent"]), "it linked twice"
    assert f"ranks waited longest in '{many.record['longest_wait']}'" in many.stderr
    waits = {name: sum(stage["seconds_waiting"]) for name, stage in stages.items()}
    assert many.record["longest_wait"] == max(waits, key=waits.get)

    more, _, learners = run(16, "--pseudo-spots", 20000, "--epochs", 2, "--embedding-epochs", 1)
    assert learners == [0, 1]
    assert more.record["test"]["pseudo_spots"] > 950


def test_a_refusal_by_the_learners_ends_all_with_one_message(study, tmp_path):
    done = spotwise(*study.arguments(tmp_path / "out", "--test-share", 0), ranks=5, threads=1, status=2)
    assert refusal(done).startswith("spotwise: 600 pseudo-spots leave")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("options", ["--preset paper", "--embedding svd", "--gene-selection anova --top-genes 99"])
def test_other_methods_give_the_same_bytes_on_three_ranks(study, options):
    assert study.run(*options.split(), ranks=3).csv == study.run(*options.split()).csv


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_petsc_applies_the_same_operator(study, preset):
    kernel = study.run("--preset", preset, ranks=3)
    for ranks in (1, 3):
        petsc = study.run("--preset", preset, "--operator", "petsc", ranks=ranks)
        assert np.abs(petsc.fractions - kernel.fractions).mean() < 0.01
        sent = [sum(run.record["by_rank"]["halo_bytes_sent"]) for run in (petsc, kernel)]
        assert sent[0] < sent[1]  # only the default's pyramid has a halo of its own
        assert sent[0] == 0 or preset == "default"


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("count", [1, 30])
def test_ranks_without_spots(study, preset, count):
    few = study.save(study.load("spots")[:count].copy())
    result = study.run("--preset", preset, spots=few, ranks=3)
    assert sorted(result.record["by_rank"]["spots"]) == [0, 0, count]
    assert result.csv == study.run("--preset", preset, spots=few).csv
    np.testing.assert_allclose(result.fractions.sum(1), 1, atol=1e-5)


def test_a_mostly_empty_slide_still_fills_the_sample(large):
    spots = large.load("spots")
    filled = np.arange(spots.n_obs) % 10 == 0
    spots.X = spots.X.multiply(filled[:, None]).tocsr()
    result = large.run("--sample-spots", 500, spots=spots, ranks=2)
    assert 375 <= result.record["sample_spots"] <= 700
    np.testing.assert_array_equal(np.isfinite(result.fractions).all(1), filled)


def test_a_fault_late_in_one_ranks_stream_ends_all_with_one_message(large, tmp_path):
    spots = large.load("spots")
    spots.X.data[-1] = -3
    arguments = large.arguments(tmp_path / "out", "--sample-spots", 100, spots=spots)
    done = subprocess.run(command(*arguments, ranks=3), capture_output=True, text=True, timeout=120)
    assert done.returncode == 2
    assert "train" in done.stderr
    assert "-3 at row 19999" in refusal(done)
    assert not (tmp_path / "out").exists()


def test_an_unexpected_failure_on_one_rank_ends_the_job():
    launch = command(ranks=3, program=BUILD / "tests/lone_failure")
    done = subprocess.run(launch, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert refusal(done) == "spotwise: rank 2: a fault of its own"
