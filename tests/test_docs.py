"""Runs the examples in the README and the docs.

A page's `sh` and `python` blocks run in order, in one folder that holds examples/, and keep their variables.
`console` blocks install, serve or benchmark, so they are only checked for naming things that exist.
The recipes' public data is not downloaded: small tables with the same sorts of columns stand in for it.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise, takewhile
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from rebalance.cli import app
from tests.service.servers import PATIENCE_SECONDS, environment

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUN, NOT_RUN = {"sh", "python"}, {"console", "text", "json", "mermaid", ""}

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
SETTING_UP = re.compile(r"\b(rebalance (serve|worker|scheduler)|docker|pip install|apt-get|pytest)\b")
PROBLEM = re.compile(r'"code": "(\w+)",\s+"detail"')


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    return [
        Block(f"{page.name}:{text.count(chr(10), 0, found.start()) + 1}", found[1], dedent(found[2]))
        for found in FENCE.finditer(text)
    ]


def pages_with(*languages: str) -> list:
    found = [page for page in PAGES if any(block.language in languages for block in blocks_of(page))]
    return [pytest.param(page, id=page.name) for page in found]


def run_in_shell(block: Block, script: str, variables: dict[str, str], shown_error: str | None) -> dict[str, str]:
    """Returns the variables that the script leaves."""
    assert not SETTING_UP.search(script), f"{block.place} installs or serves, so fence it as console."
    # Plain curl succeeds whatever the status, so it is told not to.
    Path(".curlrc").write_text("fail-with-body\n")
    ran = subprocess.run(
        ["bash", "-aeu", "-o", "pipefail", "-c", f"{script}\nenv -0 > .variables"],
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=PATIENCE_SECONDS,
    )
    printed = (ran.stdout + ran.stderr).decode(errors="replace")
    if ran.returncode and shown_error and f'"{shown_error}"' in printed:
        return variables
    assert ran.returncode == 0, f"{block.place} failed:\n{printed[-3000:]}"
    return dict(line.split("=", 1) for line in Path(".variables").read_text().split("\0") if line)


def write_stand_ins() -> None:
    rng, rows = np.random.default_rng(0), 300
    rare = np.arange(rows) % 10 == 0
    payments = {"Time": np.arange(rows), "V1": rng.normal(2 * rare), "Amount": rng.gamma(2, 40, rows).round(2)}
    pd.DataFrame(payments | {"Class": 1 * rare}).to_csv("creditcard.csv", index=False)

    stays = {"patient_nbr": rng.integers(200, size=rows), "time_in_hospital": rng.poisson(4 + rare)}
    stays |= {f"diag_{i}": rng.choice(["250.01", "428", "V57", "?"], rows) for i in (1, 2, 3)}
    stays |= {f"{name}_id": rng.integers(7, size=rows) for name in ("admission_type", "admission_source")}
    stays |= {"discharge_disposition_id": rng.integers(7, size=rows), "readmitted": np.where(rare, "<30", "NO")}
    pd.DataFrame(stays).to_csv("diabetic_data.csv", index=False)

    words = ["my", "card", "was", "used", "by", "someone", "when", "will", "it", "come", "i", "lost", "the", "pin"]
    questions = {"text": [" ".join(line) for line in rng.choice(words, (rows, 8))]}
    questions |= {"category": np.where(rare, "compromised_card", "card_arrival")}
    questions |= {"embedding": rng.normal(rare[:, None], size=(rows, 8)).tolist()}
    pd.DataFrame(questions).to_json("questions.jsonl", orient="records", lines=True)


@pytest.mark.skipif(not (os.environ.get("CI") or all(map(shutil.which, ["curl", "jq"]))), reason="needs curl and jq")
@pytest.mark.parametrize("page", pages_with(*RUN))
def test_the_examples_run(page, shared_server, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    if page.name == "recipes.md":
        write_stand_ins()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables, names = environment() | {"PATH": path, "CURL_HOME": str(tmp_path)}, {}
    for block, following in pairwise([*blocks_of(page), Block("", "", "")]):
        text = re.sub(r"(localhost|127\.0\.0\.1):8000", shared_server.url.removeprefix("http://"), block.text)
        if block.language == "python":
            exec(compile(text, block.place, "exec"), names)
        elif block.language == "sh":
            # An example may fail, if the next block shows that very error.
            problem = PROBLEM.search(following.text)
            variables = run_in_shell(block, text, variables, problem and problem[1])


def test_no_example_escapes_under_another_name():
    assert [block.place for page in PAGES for block in blocks_of(page) if block.language not in RUN | NOT_RUN] == []


def missing_from(words: list[str]) -> list[str]:
    """The scripts, modules and rebalance flags that a command names and that do not exist."""
    missing = [word for word in words if re.fullmatch(r"\.ci/\S+|[\w/]+\.(py|sh)", word) and not (ROOT / word).exists()]
    for place, word in enumerate(words):
        rest = words[place + 1 :]
        if re.search(r"python3?$", word) and rest[:1] == ["-m"] and not find_spec(rest[1]):
            missing.append(rest[1])
        if Path(word).name == "rebalance" and all("=" in earlier for earlier in words[:place]):
            command = list(takewhile(lambda word: word[0] != "-", rest[: 2 if rest[:1] == ["resample"] else 1]))
            helped = CliRunner().invoke(app, [*command, "--help"])
            flags = [word.partition("=")[0] for word in rest if word.startswith("--")]
            missing += command if helped.exit_code else set(flags) - set(re.findall(r"--[\w-]+", helped.stdout))
    return missing


@pytest.mark.parametrize("page", pages_with("console"))
def test_set_up_commands_name_what_exists(page):
    for block in blocks_of(page):
        if block.language == "console":
            for command in re.split(r"\n|&&| \| ", block.text.replace("\\\n", " ")):
                assert missing_from(shlex.split(command.removeprefix("$ "), comments=True)) == [], block.place


@pytest.mark.parametrize(
    "command", ["rebalance serve --absent", "A=1 rebalance absent", "python -m benchmarks.absent", "python absent.py"]
)
def test_a_stale_set_up_command_is_noticed(command):
    [missing] = missing_from(command.split())
    assert "absent" in missing
