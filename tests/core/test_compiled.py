"""The cache of compiled loops never gives stale code, and heals. Each run is a new process."""

import os
import subprocess
import sys
from functools import partial

import pytest

LOOP = """
from rebalance.core.compiled import compiled
from constants import OFFSET
from helpers import scaled

@compiled
def loop(x):
    return scaled(x) + OFFSET
"""
HELPERS = """
from rebalance.core.compiled import inlined

@inlined
def scaled(x):
    return {} * x
"""
RUN = """
from numba.core.event import install_recorder
from loops import loop
with install_recorder("numba:compile") as compiles:
    print(loop(10), "compiled" if compiles.buffer else "cached")
"""


@pytest.fixture
def run(tmp_path):
    def run(scale=2, offset=1, unrelated="", processes=1):
        (tmp_path / "loops.py").write_text(LOOP)
        (tmp_path / "helpers.py").write_text(HELPERS.format(scale) + unrelated)
        (tmp_path / "constants.py").write_text(f"OFFSET = {offset}")
        command, variables = (
            [sys.executable, "-B", "-c", RUN],
            os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
        )
        start = partial(subprocess.Popen, command, cwd=tmp_path, env=variables, stdout=subprocess.PIPE, text=True)
        started = [start() for _ in range(processes)]
        return ", ".join(sorted(process.communicate()[0].strip() for process in started))

    return run


def test_a_loop_is_compiled_by_one_process_and_again_only_when_what_it_uses_changes(run, tmp_path):
    assert run(processes=2) == "21 cached, 21 compiled"
    files = len(list(tmp_path.glob("cache/*/*-*")))
    assert run(unrelated="OTHER = 1") == "21 cached"
    assert run(scale=3) == "31 compiled"
    assert run(scale=3, offset=2) == "32 compiled"
    assert len(list(tmp_path.glob("cache/*/*-*"))) == files


def test_damaged_machine_code_is_compiled_again(run, tmp_path):
    run()
    [file] = tmp_path.glob("cache/*/*.nbc")
    content = file.read_bytes()
    # Inside the object code, so that the file still unpickles.
    file.write_bytes(content[:200] + bytes(1000) + content[1200:])
    assert [run(), run()] == ["21 compiled", "21 cached"]


def test_a_damaged_index_is_made_anew(run, tmp_path):
    run()
    [file] = tmp_path.glob("cache/*/*.nbi")
    file.write_bytes(file.read_bytes()[:40])
    assert [run(), run(), run()] == ["21 compiled", "21 compiled", "21 cached"]
