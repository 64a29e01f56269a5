"""spotwise as a guest in the user's process."""

import importlib.metadata
import importlib.util
import os
import re
import subprocess
from pathlib import Path

import pytest
import spotwise
from conftest import PROGRAM, QUICK, ROOT, command, python

START = f"""
import anndata, numpy as np, spotwise
tissue, reference = anndata.read_h5ad("spots.h5ad"), anndata.read_h5ad("reference.h5ad")
def fractions(**options):
    spotwise.deconvolve(data := tissue.copy(), reference, **{QUICK}, **options)
    return data.obsm["spotwise"].to_numpy()
"""


def test_ctrl_c_stops_it_and_other_threads_run_meanwhile(files):
    # Only a thread that gets the GIL during the training can send the signal, and without that it would never end.
    code = """
import os, signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
class Screen:
    def write(self, text):
        if "train" in text and not hasattr(self, "sent"):
            self.sent = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    def flush(self): pass
    def isatty(self): return True
sys.stderr = Screen()
try:
    spotwise.deconvolve(tissue, reference, epochs=10**6, patience=10**6)
except KeyboardInterrupt:
    print("stopped", list(tissue.obsm), np.isfinite(fractions(progress=False)).all())
"""
    assert python(START + code, files).stdout == "stopped ['spatial'] True\n"


def test_threads_and_forked_children_get_the_same(files):
    code = """
import concurrent.futures, multiprocessing
def on(threads): return fractions(threads=threads)
first = fractions()
with concurrent.futures.ThreadPoolExecutor(3) as threads, multiprocessing.get_context("fork").Pool(1) as children:
    assert all((other == first).all() for other in [*children.map(on, [2]), *threads.map(on, [1, 2, 3])])
"""
    python(START + code, files)


@pytest.mark.parametrize("first", [False, True])
def test_it_works_beside_scanpy_h5py_and_any_torch(files, first, tmp_path):
    others = "import h5py, scanpy\nopen_file = h5py.File('spots.h5ad')\nscanpy.pp.pca(scanpy.read('spots.h5ad'))\n"
    if importlib.util.find_spec("torch"):
        others += "import torch\nassert (torch.ones(900, 900) @ torch.ones(900, 900)).mean() == 900\n"
    work = f"""
model = spotwise.deconvolve(tissue, reference, **{QUICK})
model.save(saved := "{tmp_path}/model.h5ad")
assert np.array_equal(tissue.obsm["spotwise"], anndata.read_h5ad("out/result.h5ad").X)
assert spotwise.load_model(saved).genes == list(anndata.read_h5ad(saved).var_names)
"""
    python((others if first else "") + START + work + others + work, files)


def test_the_counts_are_read_in_place(files):
    code = """
import scipy.sparse
def peak(): return 1024 * int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
fractions()
genes, rows = tissue.n_vars, 100_000
columns = np.tile(np.arange(genes, dtype=np.int32), rows)
parts = np.ones(rows * genes, np.float32), columns, np.arange(rows + 1, dtype=np.int32) * genes
large = anndata.AnnData(scipy.sparse.csr_matrix(parts), var=tissue.var)
large.obsm["spatial"] = np.stack(np.divmod(np.arange(rows), 300), axis=1)
before = peak()
spotwise.load_model("out/model.h5ad").predict(large)
print((peak() - before) / (8 * large.X.nnz))
"""
    assert float(python(START + code, files).stdout) < 0.8


def test_the_wheel_needs_no_system_library_beyond_the_compilers_own():
    for binary in Path(spotwise.__file__).parents[1].glob("spotwise*/**/*"):
        if binary.is_file() and binary.read_bytes()[:4] == b"\x7fELF" and binary.parent.name != "spotwise.libs":
            lines = subprocess.run(["ldd", binary], capture_output=True, text=True, check=True).stdout.splitlines()
            outside = {line.split(".so")[0].strip() for line in lines if "=>" in line and "spotwise.libs" not in line}
            assert "libc" in outside
            assert outside <= {"libc", "libm", "libdl", "libpthread", "libresolv", "libz", "libgcc_s", "libstdc++"}
    assert command("--version").stdout.strip() == spotwise.__version__


def test_the_wheel_holds_only_libraries_that_it_uses_and_their_licences():
    files = importlib.metadata.files("spotwise")
    libraries = {file.name.split("-")[0].removeprefix("lib") for file in files if file.parts[0] == "spotwise.libs"}
    codecs = {"aec", "blosc", "deflate", "lz4", "lzf", "png16", "snappy", "sz", "zstd"}
    assert libraries == {"dnnl", "fmt", "gomp", "hdf5", "utf8proc", *codecs}
    licences = {file.name: file.read_text() for file in files if "licenses" in file.parts}
    assert all(any(name.replace("dnnl", "onednn") in title for title in licences) for name in libraries)
    pointed_to = {name for text in licences.values() for name in re.findall(r"common-licenses/([-\w.]*\w)", text)}
    assert {"Apache-2.0", "GPL-3"} <= pointed_to <= set(licences)
    assert any("Mozilla Public License Version 2.0" in text for text in licences.values())  # Eigen's


def test_the_command_without_mpi_writes_the_cluster_builds_bytes(files, tmp_path):
    inputs = {"reference": files / "reference.h5ad", "spatial": files / "spots.h5ad"}
    command("-n", 3, ROOT / "build/spotwise", "deconvolve", program="mpirun", **inputs, out=tmp_path, **QUICK)
    for name in ("proportions.csv", "report.html"):
        assert (tmp_path / name).read_bytes() == (files / "out" / name).read_bytes()
    launched = {**os.environ, "OMPI_COMM_WORLD_SIZE": "2"}
    done = subprocess.run([PROGRAM, "simulate", "--out", tmp_path / "no"], env=launched, capture_output=True, text=True)
    assert done.returncode == 2 and "no MPI" in done.stderr


def test_python_ends_cleanly_after_a_model_could_not_be_saved(files, tmp_path):
    code = f"""
import pytest, resource, spotwise
model = spotwise.load_model("{files}/out/model.h5ad")
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
with pytest.raises(RuntimeError, match="cannot write"):
    model.save("model.h5ad")
"""
    python(code, tmp_path)
    assert not list(tmp_path.iterdir())
