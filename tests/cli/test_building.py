"""What a build for pip or R may do to the system, and which Kokkos it takes."""

import os
import platform
import subprocess

import pytest
from conftest import ROOT


def configure(folder, *options, **environment):
    """With a package manager that has nothing installed, notes its calls, and fails."""
    for name, body in {"dpkg-query": "", "sudo": '"$@"', "apt-get": f'echo "$1" >>"{folder}/calls"; exit 1'}.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    clean = {"PATH": f"{folder}:{os.environ['PATH']}", **environment}
    words = ["cmake", "-S", ROOT, "-B", folder / "build", "-DSPOTWISE_MPI=OFF", "-DSPOTWISE_PREPARE=ON", *options]
    done = subprocess.run(words, env=clean, capture_output=True, text=True, timeout=120)
    assert done.returncode != 0
    return " ".join(done.stderr.split())


@pytest.mark.skipif(platform.freedesktop_os_release().get("VERSION_CODENAME") != "bookworm", reason="Debian 12's")
def test_packages_are_installed_only_if_that_is_asked_for(tmp_path):
    assert "sudo apt-get install g++" in configure(tmp_path)
    assert not (tmp_path / "calls").exists()
    configure(tmp_path, SPOTWISE_INSTALL_PACKAGES="1")
    assert (tmp_path / "calls").read_text() == "update\n"


@pytest.mark.parametrize(("version", "devices"), [("4.0.1", "OPENMP"), ("3.2.0", "OPENMP"), ("4.5.1", "SERIAL")])
def test_a_kokkos_that_would_not_work_is_refused(tmp_path, version, devices):
    (tmp_path / "KokkosConfig.cmake").write_text(f"set(Kokkos_VERSION {version})\nset(Kokkos_DEVICES {devices})\n")
    assert f"has {version} for {devices}; name another" in configure(tmp_path, f"-DKokkos_ROOT={tmp_path}")
