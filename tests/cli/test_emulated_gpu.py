"""Each command of the CUDA build, on the emulated GPU, against the CPU build. scripts/test-emulated runs these."""

import functools
import os
import re
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from conftest import QUICK, ROOT, Result, Study, refusal, spotwise
from test_dsection import Mixtures, Tables, as_in_manual
from test_fine_bins import cut

GPU = {"program": os.environ.get("SPOTWISE_EMULATED"), "threads": 1}
pytestmark = pytest.mark.skipif(not GPU["program"], reason="scripts/test-emulated runs these")

QUICKER = ["--calibration-steps", 6, "--solve-steps", 4, "--leak-rounds", 1, "--profile-rounds", 1]
SHORT = [*QUICKER, "--pseudo-spots", 300, "--epochs", 4]
SIZES = ["--types", 3, "--genes", 120, "--reference-cells", 90]
on_one_and_two_ranks = pytest.mark.parametrize("ranks", [1, 2])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory, "--spots", 300, *SIZES)


@pytest.fixture(scope="module")
def on_one_gpu(study):
    return study.run(*SHORT, **GPU)


def assert_alike(gpu, cpu):
    """In every table of result.h5ad. A spot whose evidence rounds to the next bfloat16 may differ more than most."""
    assert gpu.record["by_rank"]["device"][0].startswith("emulated GPU")
    found, expected = ({"X": data.X, **data.layers} for data in (gpu.h5ad(), cpu.h5ad()))
    assert np.nanstd(expected["X"]) > 0.05
    assert set(found) == set(expected)
    for name, table in expected.items():
        np.testing.assert_allclose(found[name], table, atol=0.01, err_msg=name)
        assert np.nanmean(np.abs(found[name] - table)) < 1e-4, name


def read_counts(monkeypatch, folder, run):
    monkeypatch.setenv("EMULATED_GPU_COUNTS", str(folder / "counts.csv"))
    run()
    return pd.read_csv(folder / "counts.csv").iloc[0]


@on_one_and_two_ranks
def test_simulate_check_and_evaluate(study, on_one_gpu, tmp_path, ranks):
    spotwise("simulate", "--out", tmp_path, "--spots", 300, *SIZES, ranks=ranks, **GPU)
    assert (tmp_path / "truth.csv").read_bytes() == (study.folder / "truth.csv").read_bytes()
    assert (anndata.read_h5ad(tmp_path / "spots.h5ad").X != study.load("spots").X).nnz == 0
    check = ["check", "--reference", study.folder / "reference.h5ad", "--spatial", study.folder / "spots.h5ad"]
    evaluate = ["evaluate", "--proportions", on_one_gpu.folder / "proportions.csv", "--truth", tmp_path / "truth.csv"]
    for arguments in (check, evaluate):
        said = [spotwise(*arguments, ranks=ranks, **how).stdout for how in ({}, GPU)]
        cpu, gpu = (re.sub(r"[\d.]+ [MG]B", "", text) for text in said)  # what is free changes
        assert gpu == cpu != ""


def test_deconvolve(study, on_one_gpu):
    assert_alike(on_one_gpu, study.run(*SHORT))


@pytest.mark.parametrize(
    ("option", "used", "ranks"), [("auto", "nccl", 2), ("mpi", "mpi-staged", 2), ("nccl", "nccl", 3)]
)
def test_the_ranks_and_the_transport_change_no_byte(study, on_one_gpu, option, used, ranks):
    result = study.run(*SHORT, "--transport", option, ranks=ranks, **GPU)
    assert (result.csv, result.record["transport"]) == (on_one_gpu.csv, used)
    assert result.record["by_rank"]["device"] == [f"emulated GPU, device {rank}" for rank in range(ranks)]


def test_nor_does_the_order_of_the_threads(study, on_one_gpu, monkeypatch):
    monkeypatch.setenv("EMULATED_GPU_BACKWARDS", "1")
    assert study.run(*SHORT, **GPU).csv == on_one_gpu.csv


@on_one_and_two_ranks
def test_labels_and_split_counts(tmp_path_factory, ranks):
    cells = Study(tmp_path_factory, "--spots", 300, "--cells-per-spot", 1, "--spot-counts", 60, *SIZES)
    options = [*SHORT, "--mode", "cells", "--split-counts"]
    gpu, cpu = cells.run(*options, ranks=ranks, **GPU), cells.run(*options)
    assert_alike(gpu, cpu)
    found, expected = (pd.read_csv(result.folder / "labels.csv") for result in (gpu, cpu))
    assert (found["first_type"] == expected["first_type"]).mean() > 0.99
    assert (found["class"] == expected["class"]).mean() > 0.98
    assert (found["probability"] - expected["probability"]).abs().mean() < 1e-3
    split = sorted(path.relative_to(cpu.folder) for path in cpu.folder.rglob("*.h5ad") if "type" in path.name)
    assert len(split) == 3
    for path in split:
        found, expected = (anndata.read_h5ad(result.folder / path).X for result in (gpu, cpu))
        assert abs(found - expected).sum() < 1e-3 * expected.sum()


@on_one_and_two_ranks
def test_bins_smaller_than_a_cell(tmp_path_factory, ranks):
    cells = Study(tmp_path_factory, "--spots", 144, "--slices", 1, "--cells-per-spot", 1, "--spot-counts", 80, *SIZES)
    bins = cells.save(cut(cells.load("spots"), 3))
    gpu = cells.run(*SHORT, spots=bins, ranks=ranks, **GPU)
    assert gpu.record["scale"]["kind"] == "bins smaller than a cell"
    assert_alike(gpu, cells.run(*SHORT, spots=bins))


@pytest.mark.parametrize(
    "options",
    [
        ["--preset", "paper", "--pseudo-spots", 300, "--min-cells", 1, "--max-cells", 4, "--epochs", 30],
        [*SHORT, "--operator", "petsc", "--embedding", "svd", "--gene-selection", "anova"],
        [*QUICKER, "--gcn-weight", 0],
    ],
    ids=["paper", "petsc", "likelihood"],
)
def test_the_other_methods(study, options):
    assert_alike(study.run(*options, ranks=2, **GPU), study.run(*options))


@pytest.mark.parametrize("version", [1, 3])
def test_models_that_earlier_releases_stored(tmp_path, version):
    stored = ROOT / "tests/stored"
    arguments = ["deconvolve", "--model", stored / f"model-{version}/model.h5ad", "--spatial", stored / "spots.h5ad"]
    gpu, cpu = (
        Result(tmp_path / name, spotwise(*arguments, "--out", tmp_path / name, **how))
        for name, how in {"gpu": GPU | {"ranks": 2}, "cpu": {}}.items()
    )
    assert_alike(gpu, cpu)


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    """Gives the command, without its folder."""
    folder = Study(tmp_path_factory, "--study", "--spots", 320, "--slices", 4, "--effect-genes", 10, *SIZES).folder
    inputs = ["--reference", folder / "reference.h5ad", "--samples", folder / "samples.csv", *QUICK[2:], *SHORT]
    return ["atlas", *inputs, "--tiles", 6, "--burn-in", 4, "--draws", 12, "--max-draws", 12, "--out"]


@on_one_and_two_ranks
def test_atlas(atlas, tmp_path, ranks):
    spotwise(*atlas, tmp_path / "gpu", ranks=ranks, **GPU)
    spotwise(*atlas, tmp_path / "cpu")
    cpu, gpu = (pd.read_csv(tmp_path / name / "expression.tsv", sep="\t").filter(like="E(") for name in ("cpu", "gpu"))
    assert (cpu - gpu).abs().sum().sum() < 1e-3 * cpu.sum().sum()


@pytest.mark.parametrize(("options", "ranks"), [("", 1), ("--unconstrained", 2), ("--sampler metropolis", 2)])
def test_dsection(tmp_path, options, ranks):
    mixtures = Mixtures(samples=8, genes=150, changed=10)
    (tmp_path / "expression").write_text(as_in_manual(mixtures.expression))
    (tmp_path / "prior").write_text(as_in_manual(mixtures.prior))
    arguments = ["dsection", "--expression", tmp_path / "expression", "--proportions", tmp_path / "prior"]
    arguments += ["--chains", 2, "--burn-in", 5, "--draws", 20, "--max-draws", 20, *options.split()]
    gpu, cpu = (
        Tables(tmp_path / name, spotwise(*arguments, "--out", tmp_path / name, **how))
        for name, how in {"gpu": GPU | {"ranks": ranks}, "cpu": {}}.items()
    )
    pd.testing.assert_frame_equal(gpu.proportions, cpu.proportions, atol=1e-4)
    pd.testing.assert_frame_equal(gpu.expression, cpu.expression, rtol=1e-3, atol=1e-2)


def test_some_of_the_ranks_learn_over_nccl(study):
    options = ["--pseudo-spots", 21000, "--epochs", 1, "--embedding-epochs", 1, "--batch-size", 3000, *QUICKER]
    three = study.run(*options, ranks=3, **GPU)
    (train,) = (stage["by_rank"] for stage in three.record["stages"] if stage["name"] == "train")
    assert [count > 0 for count in train["messages"]] == [True, True, False]
    assert_alike(three, study.run(*options))


def test_shuffled_spots_are_relayed_through_the_hosts(study, on_one_gpu, tmp_path_factory):
    wide = Study(tmp_path_factory, "--spots", 2048, "--slices", 1, "--spot-counts", 200, *SIZES)
    shuffled = wide.save(wide.load("spots")[np.random.default_rng(0).permutation(2048)].copy())
    arguments = ["deconvolve", "--model", on_one_gpu.folder / "model.h5ad", "--spatial", shuffled, "--out"]
    eight = Result(wide.folder / "gpu", spotwise(*arguments, wide.folder / "gpu", ranks=8, **GPU))
    assert_alike(eight, Result(wide.folder / "cpu", spotwise(*arguments, wide.folder / "cpu")))
    (stream,) = (stage["by_rank"] for stage in eight.record["stages"] if stage["name"] == "stream")
    assert max(stream["messages"]) < 7 * 3 * 2, "each rank swapped with each other"


@pytest.mark.parametrize(("option", "steps_each"), [("--epochs", 1), ("--embedding-epochs", 2)])
def test_a_learning_step_is_one_launch(study, tmp_path, monkeypatch, option, steps_each):
    others = [*QUICKER, "--pseudo-spots", 300, "--patience", 100, *([] if option == "--epochs" else ["--epochs", 2])]
    few, many = (
        read_counts(monkeypatch, tmp_path, functools.partial(study.run, option, value, *others, **GPU))
        for value in (2, 18)
    )
    step = (many - few) / (16 * steps_each)
    assert step["kernels"] >= 8
    assert step["launches"] <= 1 + 1 / steps_each, "at most one more for each epoch"
    assert max(step["copies"], step["waits"]) <= 1 / 16
    assert step["allocations"] == 0


def test_a_kokkos_tool_sees_the_run_through(study, on_one_gpu, tmp_path, monkeypatch):
    tool = "#include <stdio.h>\nvoid kokkosp_begin_parallel_for(const char* label) { puts(label); }"
    subprocess.run(
        ["cc", "-xc", "-shared", "-fPIC", "-", "-o", tmp_path / "tool.so"], input=tool, text=True, check=True
    )
    monkeypatch.setenv("KOKKOS_PROFILE_LIBRARY", str(tmp_path / "tool.so"))
    done = spotwise(*study.arguments(tmp_path / "out", *SHORT), **GPU)
    assert "spotwise::nn::" in done.stdout
    assert Result(tmp_path / "out", done).csv == on_one_gpu.csv


@pytest.mark.parametrize(
    ("seen", "used", "transport"),
    [
        ("0,1 2,3 0,1 2,3", [0, 2, 1, 3], "nccl"),  # --gpu-bind=closest on two sockets
        ("0,1 0", [1, 0], "nccl"),
        ("0,1 0,1 0,1", [0, 1, 0], "mpi-staged"),
    ],
)
def test_the_ranks_share_out_the_gpus_that_they_see(study, on_one_gpu, tmp_path, seen, used, transport):
    arguments = ["deconvolve", "--model", on_one_gpu.folder / "model.h5ad", "--spatial", study.folder / "spots.h5ad"]
    show = f'seen=({seen}); CUDA_VISIBLE_DEVICES=${{seen[${{PMIX_RANK:-$PMI_RANK}}]}} exec "$@"'
    bound = ["-c", show, "-", GPU["program"], *arguments, "--out", tmp_path]
    result = Result(tmp_path, spotwise(*bound, program="bash", ranks=len(used), threads=1))
    assert [int(uuid, 16) for uuid in result.record["by_rank"]["gpu_uuid"]] == used
    assert (result.csv, result.record["transport"]) == (on_one_gpu.csv, transport)


def test_an_nccl_that_cannot_reach_its_peers_gives_way_to_mpi(study, on_one_gpu, tmp_path, monkeypatch):
    monkeypatch.setenv("EMULATED_NCCL_ISOLATED", "1")
    result = study.run(*SHORT, ranks=2, **GPU)
    assert (result.csv, result.record["transport"]) == (on_one_gpu.csv, "mpi-staged")
    assert result.stderr.count("NCCL could not start") == 1
    assert any("a peer's GPU cannot be reached" in warning for warning in result.record["warnings"])
    insisting = study.arguments(tmp_path, "--transport", "nccl")
    assert "--transport mpi-staged does without" in refusal(spotwise(*insisting, ranks=2, status=1, **GPU))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert "some share one" in refusal(spotwise(*insisting, ranks=2, status=2, **GPU))
    assert "has no NCCL" in refusal(spotwise(*insisting, status=2))


def planned_bytes(monkeypatch, arguments, ranks=1):
    with monkeypatch.context() as small:
        small.setenv("EMULATED_GPU_BYTES", "1e7")
        message = refusal(spotwise(*arguments, ranks=ranks, status=2, **GPU))
    return 1e6 * float(re.search(rf"about (\d+) MB of GPU memory on each of {ranks} rank", message)[1])


def test_the_plan_covers_what_a_job_takes_of_the_gpu(study, atlas, tmp_path, monkeypatch):
    monkeypatch.setenv("EMULATED_GPU_MULTIPROCESSORS", "132")
    for arguments in (study.arguments(tmp_path / "one", *SHORT), [*atlas, tmp_path / "two"]):
        planned = planned_bytes(monkeypatch, arguments)
        monkeypatch.setenv("EMULATED_GPU_BYTES", str(planned + 3e6))  # Kokkos has taken two before the plan looks
        taken = read_counts(monkeypatch, tmp_path, functools.partial(spotwise, *arguments, **GPU))["peak_bytes"]
        assert taken > planned / 2
    # Eight chains keep 1,500 draws of 500 tiles' three types.
    long_chains = [*atlas[: atlas.index("--tiles")], "--tiles", 500, "--out", tmp_path / "three"]
    assert planned_bytes(monkeypatch, long_chains) > planned + 8 * 1500 * 500 * 3 * 8


def test_small_rounds_resume_on_other_gpus(tmp_path_factory, tmp_path, monkeypatch):
    wide = Study(tmp_path_factory, "--spots", 900, "--types", 3, "--genes", 1800, "--spot-counts", 100)
    whole = wide.run(*SHORT)
    arguments = ["deconvolve", "--model", whole.folder / "model.h5ad", "--spatial", wide.folder / "spots.h5ad"]
    arguments += ["--out", tmp_path]
    monkeypatch.setenv("EMULATED_GPU_BYTES", str(1.1 * planned_bytes(monkeypatch, arguments, ranks=2)))
    monkeypatch.setenv("EMULATED_NCCL_FAILS_AT", "3")  # the first after the two that try it out
    assert "NCCL failed (remote error: the network is down)" in refusal(spotwise(*arguments, ranks=2, status=1, **GPU))
    monkeypatch.delenv("EMULATED_NCCL_FAILS_AT")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    resumed = Result(tmp_path, spotwise(*arguments, "--resume", ranks=2, **GPU))
    assert resumed.record["resumed"]["spots"] > 0
    assert_alike(resumed, whole)


def test_no_gpu_or_the_wrong_kind(study, tmp_path, monkeypatch):
    monkeypatch.setenv("EMULATED_GPU_ARCH", "75")
    assert "SPOTWISE_CUDA_ARCH=7.5" in refusal(spotwise(*study.arguments(tmp_path), ranks=2, status=1, **GPU))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "no GPU can be used" in refusal(spotwise(*study.arguments(tmp_path), ranks=2, status=1, **GPU))
    assert "deconvolve" in spotwise("--help", **GPU).stdout


@pytest.mark.parametrize(
    ("line", "known"),
    [
        ("add.s32 %r1, %r2, 1", True),
        ("add.sat.s32 %r1, %r2, 1", False),
        ("dp4a.u32.u32 %r1, %r2, %r2, 1", False),
        ("cvt.rn.bf16.f32 %rs1, %f1", False),
        ("mov.u32 %r1, %clock", False),
    ],
)
def test_unknown_ptx_fails_the_build_by_its_name(tmp_path, line, known):
    (tmp_path / "new.ptx").write_text(f".entry my_kernel()\n{{\n.reg .b32 %r<3>;\n{line};\nret;\n}}\n")
    translate = [sys.executable, "-B", ROOT / "tests/emulator/translate.py", tmp_path / "new.ptx", tmp_path / "new.c"]
    done = subprocess.run(translate, capture_output=True, text=True)
    assert (done.returncode == 0) == (tmp_path / "new.c").exists() == known
    assert known or f"does not know the PTX `{line};`, in my_kernel" in done.stderr
