"""Importing and calling fastclf loads NumPy and nothing else outside the standard library."""

import fastclf

THIRD_PARTY = """
import sys
import numpy
before = set(sys.modules)
import fastclf
{}
loaded = {{name.partition(".")[0] for name in set(sys.modules) - before}}
print(sorted(loaded - sys.stdlib_module_names - {{"numpy"}}))
"""


def test_import_loads_no_other_package(run_python):
    assert run_python(THIRD_PARTY.format("")) == "['fastclf']"


def test_calls_warnings_and_errors_load_no_other_package(run_python):
    calls = """
fastclf.classification_report(["a", "b"], ("a", "a"))
fastclf.roc_auc_score(range(2), numpy.ones(2))
try:
    fastclf.f1_score([0], [0], average="mean")
except fastclf.InvalidParameterError:
    pass
"""
    assert run_python(THIRD_PARTY.format(calls)) == "['fastclf']"


def test_arrow_columns_are_read_without_pyarrow(run_python):
    code = """
        import sys
        sys.modules["pyarrow"] = None
        import fastclf, polars
        print(fastclf.accuracy_score(polars.Series(["a", "b"]), ["a", "a"]))
        """
    assert run_python(code) == "0.5"


def test_all_lists_exactly_the_public_names():
    public = {name for name in vars(fastclf) if not name.startswith("_")}
    modules = {name for name in public if type(getattr(fastclf, name)) is type(fastclf)}
    assert public - modules <= set(fastclf.__all__)
    assert all(hasattr(fastclf, name) for name in fastclf.__all__)


def test_the_larger_features_load_on_first_use(run_python):
    code = """
        import sys, fastclf
        print("fastclf._evaluate" in sys.modules, "evaluate" in dir(fastclf), end=" ")
        print(fastclf.evaluate.__name__, hasattr(fastclf, "evaluated"))
        """
    assert run_python(code) == "False True evaluate False"
