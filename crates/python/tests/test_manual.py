"""The examples of the manual's pages on Python show what they really give."""

import doctest
from pathlib import Path

import pytest
import warpmill as wm

PAGE = Path(__file__).parents[3] / "docs/python.md"
SECTIONS = dict(part.split("\n", 1) for part in PAGE.read_text("utf-8").split("\n## ")[1:])
SESSIONS = PAGE.with_name("sessions.md").read_text("utf-8").split("\n## ")
SECTIONS |= {"Sessions": SESSIONS[0], "Results and tensors": SESSIONS[-1]}
SECTIONS["Forests in Python"] = PAGE.with_name("estimators.md").read_text("utf-8")
for name in ("guide.md", "recipes.md", "duckdb.md"):
    for part in PAGE.with_name(name).read_text("utf-8").split("\n## "):
        if ">>> " in part:
            SECTIONS[part.split("\n", 1)[0]] = part


@pytest.mark.parametrize("title", SECTIONS)
def test_the_examples_give_what_the_page_shows(title, root, tmp_path, monkeypatch, request):
    if title in ("CUDA tensors", "Results and tensors"):
        request.getfixturevalue("gpu")
        pytest.importorskip("torch")
    if title == "Top-k in PyTorch":
        pytest.importorskip("torch")
    if title in ("Many machines", "A Dask cluster"):
        pytest.importorskip("distributed")
    # The examples may write files.
    (tmp_path / "examples").symlink_to(root / "examples")
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(SECTIONS[title], {"wm": wm}, title, PAGE.name, 0)
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert results.attempted > 0 and results.failed == 0
