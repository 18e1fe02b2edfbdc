"""The code in the README, the docs and the examples runs, and prints what it claims."""

import doctest
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if python_blocks(p)], ids=lambda p: p.name)
def test_code_blocks(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in python_blocks(page):
        if not block.startswith(">>>"):
            exec(block, names)
            continue
        marked = re.sub(r"\n\n(?=[^>\n])", "\n<BLANKLINE>\n", block)
        test = doctest.DocTestParser().get_doctest(marked, {}, page.name, None, 0)
        test.globs = names
        runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
        assert runner.run(test, clear_globs=False).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_demo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "demo.py"))
    assert '"After recalibration" is better than "Before"' in capsys.readouterr().out
    assert "Model: After recalibration" in (tmp_path / "build" / "report.html").read_text("utf-8")


def test_the_rare_digit_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "rare_digit.py"), run_name="__main__")
    assert float(re.search(r"AUROC +(\S+)", capsys.readouterr().out)[1]) > 0.96
