"""Help, the version, and options from a file."""

import re

import pytest
from conftest import QUICK, ROOT, Result, refusal, spotwise

COMMANDS = ["deconvolve", "dsection", "atlas", "check", "simulate", "evaluate"]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_explains_every_option(name):
    assert name in spotwise("--help").stdout
    text = spotwise(name, "--help").stdout
    assert re.search(rf"Examples?:\n.*spotwise {name} ", text, re.S)
    entries = re.findall(r"^  --.*(?:\n {20,}.*)*", text, re.M)
    assert entries
    assert [entry for entry in entries if not re.search(r" [A-Z]\S* \S*[a-z]", entry)] == []


def test_the_version_is_the_one_to_cite():
    version = spotwise("--version", ranks=2).stdout
    assert f"\nversion: {version}" in (ROOT / "CITATION.cff").read_text()


@pytest.fixture
def settings(study):
    lines = [f"{name[2:]} = {value}" for name, value in zip(QUICK[::2], QUICK[1::2], strict=True)]
    return [f'reference = "{study.folder}/reference.h5ad"', f'spatial = ["{study.folder}/spots.h5ad"]', *lines]


@pytest.mark.parametrize(
    ("layout", "options"),
    [
        ("{}", []),
        ("# A comment\r\n{}\r\n", []),
        ("\ufeff{}", []),
        ("seed = 5\n{}", ["--seed", 0]),
        ("[dsection]\nseed = 5\nw0 = 3\n[deconvolve]\n{}", []),
    ],
)
def test_a_config_file_gives_the_same_result(settings, clean, tmp_path, layout, options):
    (tmp_path / "job.toml").write_text(layout.format("\n".join(settings)))
    done = spotwise("deconvolve", "--config", tmp_path / "job.toml", "--out", tmp_path, *options, ranks=2)
    assert Result(tmp_path, done).csv == clean.csv


@pytest.mark.parametrize(("line", "options"), [('preset = "paper"', []), ("", ["--preset", "paper"])])
def test_a_preset_keeps_a_config_file_s_other_options(settings, study, tmp_path, line, options):
    (tmp_path / "job.toml").write_text("\n".join([*settings, line]))
    done = spotwise("--config", tmp_path / "job.toml", "deconvolve", "--out", tmp_path, *options)
    assert Result(tmp_path, done).csv == study.run("--preset", "paper").csv


@pytest.mark.parametrize(
    ("line", "named"), [("sede = 1", "sede"), ("seed = many", "seed"), ("[deconvolv]\nseed = 1", "deconvolv")]
)
def test_a_slip_in_a_config_file_is_named(settings, tmp_path, line, named):
    (tmp_path / "job.toml").write_text("\n".join([*settings, line]))
    assert named in refusal(spotwise("deconvolve", "--config", tmp_path / "job.toml", "--out", tmp_path, status=2))


def test_a_missing_config_file_is_named(study, tmp_path):
    assert "absent.toml" in refusal(spotwise(*study.arguments(tmp_path, "--config", "absent.toml"), status=2))
