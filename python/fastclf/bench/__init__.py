"""Time each drop-in function beside scikit-learn's: run `python -m fastclf.bench --help`."""
