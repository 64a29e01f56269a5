"""Follows a page of the manual as a reader would.

A `text` block shows what the block before it prints. Its words must match. Its numbers must be within a tolerance, as
training turns another processor's rounding into slightly other results; only times are free. With
SPOTWISE_REWRITE_DOCS=1, the page gets today's output instead.
"""

import os
import re
import subprocess
import sys

import pytest

BLOCK = r"^```{}\n(.*?)^```\n"
NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")
NEXT = "-- next block --"
RUNNERS = {
    "sh": (["bash", "-e"], f"echo '{NEXT}'\n"),
    "python": ([sys.executable], f"print('{NEXT}', flush=True)\n"),
    "r": (["Rscript"], f"cat('{NEXT}\\n')\n"),
}
# scripts/test-install, and CI itself, run these.
SET_UP = re.compile(r"^(scripts/|pip install|R CMD|cmake|spack|apptainer|micromamba).*\n", re.M)


def blocks(page, language):
    return re.findall(BLOCK.format(language), page.read_text(), re.M | re.S)


def words(output):
    """Numbers that stand alone become floats. Those in a name, such as gene0007, stay text."""
    timeless = re.sub(r"[\d.]+ s$", "TIME", output, flags=re.M)
    return [float(word) if NUMBER.fullmatch(word) else word for word in re.findall(r"[^\s,()]+", timeless)]


def agree(printed, shown):
    """Within 3%, or else by 0.01, which is the last digit of the fractions that the pages round."""
    near = [pytest.approx(word, rel=0.03, abs=0.0101) if isinstance(word, float) else word for word in words(shown)]
    return words(printed) == near


def run_blocks(language, codes, folder, programs):
    runner, mark = RUNNERS[language]
    script = folder / f"manual.{language}"
    script.write_text(mark.join(SET_UP.sub("", code) for code in codes))
    environment = {**os.environ, "PATH": f"{programs}:{os.environ['PATH']}", "MPLBACKEND": "agg"}
    errors = subprocess.STDOUT if language == "sh" else subprocess.PIPE
    done = subprocess.run(
        [*runner, script], cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True, timeout=600
    )
    assert done.returncode == 0, (done.stdout, done.stderr)
    return done.stdout.split(NEXT + "\n")


def follow(page, folder, programs, languages=tuple(RUNNERS)):
    """Runs the page's blocks in `folder`, language by language. `programs` is the folder of the command."""
    text = page.read_text()
    found = list(re.finditer(BLOCK.format(r"(\w*)"), text, re.M | re.S))
    printed = {}
    for language in languages:
        own = [n for n, block in enumerate(found) if block[1] == language]
        if own:
            printed.update(zip(own, run_blocks(language, [found[n][2] for n in own], folder, programs), strict=True))
    assert printed
    for n in sorted(printed, reverse=True):
        if n + 1 < len(found) and (shown := found[n + 1])[1] == "text":
            if os.environ.get("SPOTWISE_REWRITE_DOCS"):
                text = text[: shown.start(2)] + re.sub(r" +\n", "\n", printed[n]) + text[shown.end(2) :]
                page.write_text(text)
            else:
                assert agree(printed[n], shown[2]), f"{page.name} shows\n{shown[2]}but the program prints\n{printed[n]}"
