"""The check in the pack for a GPU machine, with the CPU build and small tissues in place of what it runs there."""

import os
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT

pytestmark = pytest.mark.slow

SCRIPTS = {
    "spotwise-cpu": f"""unset ${{!OPAL_*}} ${{!PMIX_*}} OMPI_MCA_plm
        words=("${{@/#1000000/300}}")
        exec {BUILD / "spotwise"} "${{words[@]/#[25]000*/300}}" """,
    "mpirun": 'shift 2; [[ $1 != --bind-to ]] || shift 2; exec "$@"',
    "unit_tests": "",
    "kernel_benchmarks": "",
    "compute-sanitizer": "",
}
PROGRAM = (
    '#include <unistd.h>\nint nccl(); int main(int n, char** words) { return nccl() + execvp("spotwise-cpu", words); }'
)


def test_it_finds_the_nccl_of_pytorch_and_times_both_builds(tmp_path):
    programs, library = tmp_path / "pack/bin", tmp_path / "site/nvidia/nccl/lib/libnccl_of_test.so"
    programs.mkdir(parents=True)
    library.parent.mkdir(parents=True)
    for name, text in SCRIPTS.items():
        (programs / name).write_text(f"#!/bin/bash\n{text}\n")
        (programs / name).chmod(0o755)
    for source, options in {
        "int nccl() { return 0; }": ["-shared", "-fPIC", "-o", library],
        PROGRAM: ["-L", library.parent, "-lnccl_of_test", "-o", programs / "spotwise"],
    }.items():
        subprocess.run(["cc", "-xc", "-", *options], input=source, text=True, check=True)
    check = shutil.copy(ROOT / "scripts/check-gpu", tmp_path / "pack/check")

    lost = subprocess.run(check, capture_output=True, text=True)
    assert lost.returncode == 1
    assert "libnccl_of_test.so => not found" in lost.stderr
    found = subprocess.run(
        check, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    )
    assert found.returncode == 0, found.stdout
    assert "s with the GPU, which is" in found.stdout
