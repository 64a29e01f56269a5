"""No command loses a user's file, mixes two jobs' results, or ends well without a whole result."""

import json
import os
import shutil
import subprocess
import threading
import zlib

import pytest
from conftest import BUILD, QUICK, command, refusal, snapshot, spotwise
from test_dsection import QUICK as QUICK_CHAINS
from test_dsection import Mixtures, as_in_manual

pytestmark = pytest.mark.slow

SMALL = ["--spots", 240, "--slices", 4, "--types", 3, "--genes", 100, "--reference-cells", 90]
SHORT = [*QUICK, "--tiles", 5, "--burn-in", 2, "--draws", 4, "--max-draws", 4]
JOBS = {
    "simulate": ["simulate", *SMALL],
    "deconvolve": ["deconvolve", "--reference", "reference.h5ad", "--samples", "samples.csv", *QUICK],
    "atlas": ["atlas", "--reference", "reference.h5ad", "--samples", "samples.csv", *SHORT],
    "dsection": ["dsection", "--expression", "y.tsv", "--proportions", "p.tsv", *QUICK_CHAINS],
}
A_RESULT = {"simulate": "truth.csv", "deconvolve": "report.html", "atlas": "tests.tsv", "dsection": "run.json"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, mixtures = tmp_path_factory.mktemp("inputs"), Mixtures(samples=12, genes=60, changed=5)
    spotwise("simulate", "--study", "--out", folder, *SMALL, "--effect-genes", 0)
    (folder / "y.tsv").write_text(as_in_manual(mixtures.expression))
    (folder / "p.tsv").write_text(as_in_manual(mixtures.prior))
    return folder


@pytest.fixture
def run(inputs, tmp_path):
    return lambda job, *more, **how: spotwise(*JOBS[job], "--out", tmp_path, *more, cwd=inputs, **how)


@pytest.mark.parametrize("job", JOBS)
def test_only_its_own_unchanged_results_are_replaced(run, tmp_path, job):
    file = tmp_path / A_RESULT[job]
    file.write_text("mine")
    assert f"{file} was not written by spotwise" in refusal(run(job, status=2, ranks=2))
    assert snapshot(tmp_path) == {file.name: b"mine"}
    run(job, "--overwrite")
    run(job, "--seed", 1)
    file.write_text(file.read_text() + "a note")
    before = snapshot(tmp_path)
    assert "--overwrite" in refusal(run(job, status=2))
    assert snapshot(tmp_path) == before


def test_its_own_result_is_safe_as_an_input(run, inputs, tmp_path):
    run("dsection")
    (tmp_path / "link").symlink_to("proportions.tsv")
    before = snapshot(tmp_path)
    again = ["dsection", "--expression", "y.tsv", "--proportions", tmp_path / "link", *QUICK_CHAINS, "--out", tmp_path]
    assert "proportions.tsv is an input" in refusal(spotwise(*again, status=2, cwd=inputs))
    assert snapshot(tmp_path) == before
    spotwise(*again, "--overwrite", cwd=inputs)


def test_another_jobs_results_are_refused_or_removed(run, tmp_path):
    run("deconvolve")
    run("atlas")
    (tmp_path / "notes.txt").write_text("mine")
    before = snapshot(tmp_path)
    assert "tests.tsv" in refusal(run("deconvolve", status=2))
    assert snapshot(tmp_path) == before
    run("deconvolve", "--overwrite")
    listed = json.loads((tmp_path / "run.json").read_text())["files"]
    assert set(listed) == {"proportions.csv", "result.h5ad", "model.h5ad", "report.html"}
    assert set(snapshot(tmp_path)) == {*listed, "run.json", "notes.txt"}


def test_a_model_stays_in_its_folder_when_it_is_used_there(run, inputs, tmp_path):
    run("deconvolve")
    model = (tmp_path / "model.h5ad").read_bytes()
    spotwise("deconvolve", "--model", "model.h5ad", "--spatial", inputs / "slice1.h5ad", "--out", ".", cwd=tmp_path)
    assert (tmp_path / "model.h5ad").read_bytes() == model
    run("deconvolve")


@pytest.mark.parametrize("job", ["deconvolve", "atlas", "dsection"])
def test_results_whose_record_has_no_list_are_still_its_own(run, tmp_path, job):
    run(job)
    record = json.loads((tmp_path / "run.json").read_text())
    del record["files"]
    (tmp_path / "run.json").write_text(json.dumps(record))
    written = (tmp_path / "report.html").stat().st_mtime
    os.utime(tmp_path / "report.html", (written + 60, written + 60))
    assert "report.html has been changed" in refusal(run(job, status=2))
    os.utime(tmp_path / "report.html", (written, written))
    run(job)


def test_a_job_whose_result_was_cut_short_has_not_finished(run, tmp_path):
    run("deconvolve")
    whole = (tmp_path / "proportions.csv").read_bytes()
    (tmp_path / "proportions.csv").write_bytes(whole[:100])
    run("deconvolve", "--resume", "--overwrite")
    assert (tmp_path / "proportions.csv").read_bytes() == whole


def test_a_kill_while_the_results_take_their_names_blocks_nothing(run, tmp_path):
    run("dsection")
    whole = set(snapshot(tmp_path))
    (tmp_path / "run.json").rename(tmp_path / ".run.json.changing")
    (tmp_path / "tests.tsv").unlink()
    run("dsection")
    assert set(snapshot(tmp_path)) == whole


def test_a_users_file_in_the_checkpoints_folder_stays(run, tmp_path):
    (tmp_path / "spotwise-checkpoint").mkdir()
    (tmp_path / "spotwise-checkpoint/notes.txt").write_text("mine")
    run("deconvolve")
    assert snapshot(tmp_path / "spotwise-checkpoint") == {"notes.txt": b"mine"}


def test_a_lock_from_another_node_holds_only_while_it_beats(run, tmp_path):
    lock, stop = tmp_path / ".spotwise-lock", threading.Event()

    def beat():
        for number in range(10_000):
            lock.write_text(f"another-node 0\n{number}\n")
            if stop.wait(0.1):
                return

    lock.write_text("another-node 0\n")
    heart = threading.Thread(target=beat)
    heart.start()
    try:
        assert "another run is writing" in refusal(run("simulate", status=2))
    finally:
        stop.set()
        heart.join()
    assert list(snapshot(tmp_path)) == [lock.name]
    run("simulate")
    assert not lock.exists()


def apart(job, one, other, out):
    """Two ranks, each in a working folder of its own."""
    rank = command(*JOBS[job], "--out", out)
    words = [os.environ.get("MPIEXEC", "mpirun"), "-n", "1", "-wdir", one, *rank, ":", "-n", "1", "-wdir", other, *rank]
    done = subprocess.run(words, capture_output=True, text=True, timeout=300)
    assert done.returncode == 2, done.stderr
    return refusal(done)


@pytest.mark.parametrize("job", JOBS)
def test_ranks_that_see_different_folders_are_refused(inputs, tmp_path, job):
    one, other = (shutil.copytree(inputs, tmp_path / name) for name in "ab")
    (other / "out").mkdir()
    assert "rank 1 does not see the folder out" in apart(job, one, other, "out")
    assert not (one / "out").exists()


@pytest.mark.parametrize(
    ("job", "name", "stand_in"), [("deconvolve", "slice1.h5ad", "slice2.h5ad"), ("dsection", "p.tsv", "y.tsv")]
)
def test_ranks_that_see_different_inputs_are_refused(inputs, tmp_path, job, name, stand_in):
    other = shutil.copytree(inputs, tmp_path / "other")
    shutil.copy(other / stand_in, other / name)
    assert f"rank 1 does not see the {name}" in apart(job, inputs, other, tmp_path / "out")


@pytest.mark.parametrize(
    "words",
    ["evaluate --proportions truth.csv --truth truth.csv", "check --reference reference.h5ad", "--help", "--version"],
)
def test_a_full_standard_output_fails(inputs, words):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [BUILD / "spotwise", *words.split()], stdout=full, stderr=subprocess.PIPE, text=True, cwd=inputs
        )
    assert done.returncode == 1
    assert done.stderr.startswith("spotwise: cannot write to standard output")
    assert len(done.stderr.splitlines()) == 1


def test_settings_for_other_programs_change_nothing(run, inputs, tmp_path, monkeypatch):
    def threads():
        assert run("dsection").stdout == ""
        return json.loads((tmp_path / "run.json").read_text())["by_rank"]["threads"]

    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    free = threads()
    (tmp_path / ".petscrc").write_text("-log_view\n")
    settings = {"HOME": tmp_path, "PETSC_OPTIONS": "-log_view", "OMP_PROC_BIND": "spread", "OMP_PLACES": "threads"}
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    assert threads() == free


@pytest.mark.parametrize("library", ["ompio", "romio321"])
def test_any_path_serves_several_ranks_and_no_byte_tells_the_time(study, clean, tmp_path, monkeypatch, library):
    monkeypatch.setenv("OMPI_MCA_io", library)
    out = tmp_path / ("2027-01-02T11:26" + "/a_long_name_of_a_folder" * 20)
    study.run(out=out, ranks=2)
    for name in ("proportions.csv", "model.h5ad"):
        assert (out / name).read_bytes() == (clean.folder / name).read_bytes()


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_record_has_the_checksums_of_the_whole_files(study, ranks):
    result = study.run("--split-counts", "--mode", "cells", ranks=ranks)
    assert {"result.h5ad", "labels.csv", "model.h5ad"} < set(result.record["files"])
    for name, listed in result.record["files"].items():
        whole = (result.folder / name).read_bytes()
        assert listed == f"{len(whole)} bytes, checksum {zlib.crc32(whole):08x}"
