"""The examples in docstrings, the README and docs/ run, and give what they show."""

import doctest
import importlib
import pkgutil
import re
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import fastclf
from registry import DROP_INS

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]


def docstrings():
    public = {name: getattr(fastclf, name) for name in fastclf.__all__}
    found = {}
    for info in pkgutil.walk_packages(fastclf.__path__, "fastclf."):
        if info.name.endswith(("__main__", "_core")):
            continue
        module = importlib.import_module(info.name)
        found |= {
            test.docstring: test for test in doctest.DocTestFinder().find(module, extraglobs=public)
        }
    # Some classes give the package as their module, so the search of their own file skips them.
    for name, value in public.items():
        for test in doctest.DocTestFinder().find(value, name, module=False, globs=public):
            found.setdefault(test.docstring, test)
    return [test for test in found.values() if test.examples]


DOCSTRINGS = docstrings()


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")
    fastclf.set_num_threads(None)


def check_session(test):
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(report)


@pytest.mark.parametrize("test", DOCSTRINGS, ids=[test.name for test in DOCSTRINGS])
def test_docstring(test):
    test.globs["fastclf"] = fastclf
    check_session(test)


def test_every_drop_in_has_an_example():
    assert set(DROP_INS) <= {test.name.rpartition(".")[2] for test in DOCSTRINGS}


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_page(page):
    """A page's blocks run in order and share their names. Any error fails the test."""
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        code, line = textwrap.dedent(block[2]), text.count("\n", 0, block.start(2))
        if code.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), line)
            check_session(test)
            names.update(test.globs)
        else:
            exec(compile("\n" * line + code, page, "exec"), names)
