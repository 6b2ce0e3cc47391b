"""Fixtures shared by the suite. Needs only NumPy, so that any one file can run by itself."""

import os
import subprocess
import sys
import textwrap

import pytest

import fastclf
from fastclf import _core

os.environ["MPLBACKEND"] = "Agg"
pytest.register_assert_rewrite("outcomes")


@pytest.fixture(params=_core.simd_levels())
def simd_level(request):
    """Runs a test once for each instruction set that this CPU has."""
    assert _core.set_simd_level(request.param)
    yield request.param
    _core.set_simd_level(_core.simd_levels()[0])


@pytest.fixture
def every_level():
    """Loops over the instruction sets within a test, so that a slow reference is made once."""

    def levels():
        for level in _core.simd_levels():
            assert _core.set_simd_level(level)
            yield level

    yield levels
    _core.set_simd_level(_core.simd_levels()[0])


@pytest.fixture
def set_threads():
    """`set_num_threads`, undone after the test."""
    yield fastclf.set_num_threads
    fastclf.set_num_threads(None)


@pytest.fixture(scope="session")
def run_python():
    """Runs code in a fresh interpreter, which must succeed, and returns what it printed."""

    def run(code, **variables):
        inherited = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            env={**inherited, **variables},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
