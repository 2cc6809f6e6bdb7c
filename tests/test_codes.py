"""Holds docs/codes.md to the codes that the source gives out, and to those that the tests provoke."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NODES = [node for path in ROOT.glob("app/**/*.py") for node in ast.walk(ast.parse(path.read_text()))]
WARNINGS, ERRORS = (ROOT / "docs/codes.md").read_text().split("## Errors")


def documented(section):
    cells = [line.split("|")[2] for line in section.splitlines() if line.startswith("|")]
    return set(re.findall(r"`(\w+)`", " ".join(cells)))


def codes_among(nodes):
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return {text for text in texts if re.fullmatch("[a-z_]+", text)}


@pytest.mark.parametrize(
    ("callee", "section"), [("warn", WARNINGS), (r"\w+Error|problem", ERRORS)], ids=["warn", "raise"]
)
def test_every_code_is_documented(callee, section):
    calls = [node for node in NODES if isinstance(node, ast.Call) and re.fullmatch(callee, ast.unparse(node.func))]
    given = codes_among(argument for call in calls for argument in call.args[:2])
    assert len(given) > 50
    assert given - documented(section) == set()


def test_every_documented_code_is_in_the_source():
    put_together = {"class_not_in_train", "class_not_in_test"}
    assert (documented(WARNINGS) | documented(ERRORS)) - codes_among(NODES) == put_together


def expected_in(node):
    """The nodes of a test, but for those that say what must not happen."""
    if not (isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.NotIn | ast.NotEq)):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from expected_in(child)


def test_every_documented_code_is_expected_by_a_test():
    tests = [path for path in ROOT.glob("tests/**/test_*.py") if path != Path(__file__)]
    expected = codes_among(node for path in tests for node in expected_in(ast.parse(path.read_text())))
    assert (documented(WARNINGS) | documented(ERRORS)) - expected == set()
