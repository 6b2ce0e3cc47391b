"""Sizes and data. A module lists its sizes in `SIZES`, which `--rows` replaces."""

from functools import cache

import pytest

from fastclf.bench.command import size


def pytest_addoption(parser):
    parser.addoption("--rows", type=size, action="append", help="rows, or cells of a matrix")


def pytest_generate_tests(metafunc):
    metafunc.parametrize("rows", metafunc.config.getoption("rows") or metafunc.module.SIZES)


@pytest.fixture(scope="module")
def made():
    """Makes each set of data once."""
    return cache(lambda data, rows: data(rows))
