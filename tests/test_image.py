"""The image is built with every inner loop compiled."""

import re
import runpy
from pathlib import Path

from rebalance.core import compiled

ROOT = Path(__file__).parent.parent
LOOP = re.compile(r"^@compiled\w*\ndef (\w+)", re.MULTILINE)


def test_the_images_build_reaches_every_loop(monkeypatch):
    reached, run = set(), compiled._Loop.run

    def recorded(loop, arguments):
        reached.add(loop.name)
        return run(loop, arguments)

    monkeypatch.setattr(compiled._Loop, "run", recorded)
    runpy.run_path(str(ROOT / "deploy/compile_loops.py"), run_name="__main__")
    loops = {f"{path.stem}.{name}" for path in ROOT.glob("app/**/*.py") for name in LOOP.findall(path.read_text())}
    assert loops == reached, "Add a request that needs the loop to deploy/compile_loops.py."
