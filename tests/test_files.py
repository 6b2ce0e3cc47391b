"""`evaluate` on files: the clean result, or a message that names the cause."""

import gzip
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastclf
from fastclf import evaluate

LINES = ["y,p", "0,0.2", "0,0.6", "1,0.6", "1,0.9"]


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    scores = random.random(60_000)
    true = (random.random(len(scores)) < scores).astype(int)
    return pd.DataFrame(
        {"id": "x", "y": true, "p": scores, "day": random.integers(8, 12, len(true))}
    )


def from_text(folder, text, name="data.csv", **options):
    (folder / name).write_bytes(text.encode())
    return evaluate("y", **{"y_score": "p", **options}, data=folder / name)


def write(frame, path):
    if ".parquet" in path.name:
        frame.to_parquet(path, row_group_size=7000)
    elif ".jsonl" in path.name:
        text = "".join(f"{row}\n".replace("'", '"') for row in frame.to_dict("records")).encode()
        path.write_bytes(gzip.compress(text, 1) if path.suffix == ".gz" else text)
    elif path.suffix == ".zst":
        path.write_bytes(pa.compress(frame.to_csv(index=False).encode(), "zstd", asbytes=True))
    else:
        frame.to_csv(path, sep="\t" if ".tsv" in path.name else ",", index=False)
    return path


@pytest.mark.parametrize(
    "ending", ["parquet", "csv", "tsv", "jsonl", "csv.gz", "csv.zst", "jsonl.gz"]
)
def test_formats_give_the_in_memory_report(frame, tmp_path, ending):
    path = write(frame, tmp_path / f"data.{ending}")
    report = evaluate("y", y_score="p", groups="day", data=path, memory_limit="1MB")
    expected = evaluate("y", y_score="p", groups="day", data=frame)
    assert report.intervals == expected.intervals
    assert report.metrics == pytest.approx(expected.metrics, rel=1e-12)
    assert list(report.to_dict()["groups"]) == [8, 9, 10, 11]
    assert str(report) == str(expected)


@pytest.mark.parametrize("ending", ["parquet", "csv.gz", "csv.zst", "jsonl", "jsonl.gz"])
@pytest.mark.parametrize("kept", [0.3, 0.9, 0.99999])
def test_truncated_files_are_refused(frame, tmp_path, ending, kept):
    path = write(frame, tmp_path / f"data.{ending}")
    whole = path.read_bytes()
    path.write_bytes(whole[: int(len(whole) * kept)].rstrip(b"}\n"))
    with pytest.raises(ValueError, match=r"cannot read .*data"):
        evaluate("y", y_score="p", data=path)


@pytest.mark.parametrize("limit", [None, "1MB"])
def test_files_keep_their_own_types_and_column_order(frame, tmp_path, limit):
    parts = [
        frame.assign(p=frame.p > 0.5).astype({"p": int}),
        frame[["p", "y"]],
        frame[:0],
        frame.astype({"p": "f4"}),
    ]
    for at, part in enumerate(parts):
        write(part, tmp_path / f"{at}.parquet")
    whole = pd.concat(parts)
    report = evaluate("y", y_score="p", data=f"{tmp_path}/*.parquet", memory_limit=limit)
    assert report.metrics["roc_auc_score"] == fastclf.roc_auc_score(whole.y, whole.p)


def test_errors_name_the_file_and_row(frame, tmp_path):
    paths = [
        write(frame, tmp_path / "a.parquet"),
        write(frame.assign(p=frame.p.mask(frame.index == 50_000)), tmp_path / "b.parquet"),
    ]
    with pytest.raises(ValueError, match=r"column 'p' .* row 110000 \(row 50000 of .*b.parquet\)"):
        evaluate("y", y_score="p", data=paths)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES).replace(",", ";"),
        "\ufeff" + "\n".join(LINES),
        "\r\n".join(LINES) + "\r\n",
        "\n".join(["Scores of model B", *LINES]),
        "\n\n".join(LINES) + "\n\n\n",
        "\n".join(LINES).replace(",", ", "),
        '"y","p"\n"0","0.2"\n"0","0.6"\n"1","0.6"\n"1","0.9"\n',
        "y,p,note\n0,0.2,'tis\n0,0.6,a\n1,0.6,dogs'\n1,0.9,b\n",
        "y,p\n0.0,2e-1\n0.0,6e-1\n1.0,6e-1\n1.0,9e-1\n",
        "y,p\nFalse,0.2\nFALSE,0.6\ntrue,0.6\nTrue,0.9\n",
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    report = from_text(tmp_path, text)
    assert (report.rows, report.metrics["roc_auc_score"]) == (4, 0.875)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y;p\n0;0,2\n1;0,9\n", "decimal comma"),
        ("y,p\n0,0.2\n1,\n", "column 'p' has a missing value at row 1"),
        ("y,p\n0,0.2\n,0.3\n", "column 'y' has a missing value at row 1"),
        ("y,p\n0,low\n1,high\n", "must hold numbers"),
        ("y,p\n0,0.2\n#N/A,0.5\n1,0.9\n", "#N/A"),
        ("y,p\nno,0.2\nyes,0.9\n", r"\['no', 'yes'\]; pass pos_label"),
        ("y,p\n0,9007199254740992\n1,9007199254740993\n", "would be rounded"),
        ("y,q\n0,0.2\n", "no column 'p'; its columns are 'y', 'q'"),
        ("y,p\n0,0.2\n1,0.9\n0,0.3\n1", "more or fewer fields"),
        ("y,p\n0,0,2\n1,0,9\n", "decimal commas"),
        ("y,p\n0,0.2\n1,0.9\ny,p,z\n0,0.3,1\n1,0.4,1\n0,0.3,1\n", "more or fewer fields"),
        ("Model B,\ny,p\n0,0.2\n", "a title above it"),
        ("y,p\n", "no rows"),
        ("", "empty"),
    ],
)
def test_csv_that_cannot_be_trusted(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        from_text(tmp_path, text)


@pytest.mark.parametrize("name", ["data.csv", "data.jsonl"])
def test_a_type_that_changes_far_down(tmp_path, name):
    def text(*last):
        rows = [(0, 0), (1, 1)] * 30_000 + [last]
        if name == "data.csv":
            return "y,p\n" + "".join(f"{y},{p}\n" for y, p in rows)
        return "".join(f'{{"y": {y}, "p": {p}}}\n' for y, p in rows)

    assert from_text(tmp_path, text(0, 0.7), name).metrics["roc_auc_score"] == 1
    with pytest.raises(ValueError, match=r"column 'y' has the value 0\.7 at row 60000"):
        from_text(tmp_path, text(0.7, 1), name)
    with pytest.raises(ValueError, match="oops"):
        from_text(tmp_path, text(0, '"oops"'), name)


def test_text_groups_keep_their_spelling(tmp_path):
    report = from_text(tmp_path, "y,p,g\n0,0.2,01\n1,0.9,1\n0,0.1,1\n1,0.8,01\n", groups="g")
    assert list(report.to_dict()["groups"]) == ["01", "1"]


@pytest.mark.parametrize("ending", ["parquet", "csv", "jsonl"])
def test_paths_and_names_are_data(tmp_path, ending):
    true, score = "y); DROP TABLE t; --", "p {0} #1.x*"
    frame = pd.DataFrame({score: [0.2, 0.6, 0.6, 0.9], true: [0, 0, 1, 1]})
    write(frame.assign(**{true: [1, 1, 0, 0]}), tmp_path / f"it's 1.{ending}")
    path = write(frame, tmp_path / f"it's [1].{ending}")
    assert evaluate(true, y_score=score, data=path).metrics["roc_auc_score"] == 0.875


def test_a_folder_name_does_not_replace_a_column(tmp_path):
    (tmp_path / "y=1").mkdir()
    assert from_text(tmp_path / "y=1", "\n".join(LINES)).metrics["roc_auc_score"] == 0.875


def test_parquet_decimals_dates_and_score_columns(tmp_path):
    scores = {name: [Decimal("0.8" if name == own else "0.1") for own in "abca"] for name in "abc"}
    days = pa.array([0, 0, 1, 1], pa.date32())
    pq.write_table(pa.table({"y": list("abca"), "day": days, **scores}), tmp_path / "data.parquet")
    found = evaluate(
        "y", y_score=list("abc"), groups="day", data=tmp_path / "data.parquet"
    ).to_dict()
    assert found["log_loss"] == pytest.approx(-np.log(0.8))
    assert list(found["groups"]) == ["1970-01-01", "1970-01-02"]


def test_paths_that_name_no_readable_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="no local file"):
        evaluate("y", "p", data=tmp_path / "*.csv")
    with pytest.raises(IsADirectoryError, match="folder"):
        evaluate("y", "p", data=tmp_path)
    with pytest.raises(ValueError, match="no known format"):
        from_text(tmp_path, "y,p", "data.xlsx")


def parquet(folder, **columns):
    pq.write_table(pa.table(columns), folder / "data.parquet")
    return folder / "data.parquet"


def decimals(values, digits, places=0):
    kind = pa.decimal128 if digits <= 38 else pa.decimal256
    return pa.array(map(Decimal, values), kind(digits, places))


@pytest.mark.filterwarnings("ignore:DeLong")
def test_whole_decimals_stay_exact(tmp_path):
    groups = [10**17 + 1, 10**17 + 2]
    path = parquet(tmp_path, y=[0, 1], p=decimals([2**53, 2**53 + 1], 38), g=decimals(groups, 18))
    found = evaluate("y", y_score="p", groups="g", data=path).to_dict()
    assert found["roc_auc_score"] == 1
    assert list(found["groups"]) == groups


@pytest.mark.parametrize(
    ("start", "digits", "places", "cause"),
    [(2**53, 38, 2, "rounded"), (2**53, 50, 0, "rounded"), (2**64, 38, 0, "64 bits")],
)
def test_decimals_that_would_merge_are_refused(tmp_path, start, digits, places, cause):
    path = parquet(tmp_path, y=[0, 1], p=decimals([start, start + 1], digits, places))
    with pytest.raises(ValueError, match=f"y_score.*{cause}"):
        evaluate("y", y_score="p", data=path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.csv", f"y,p\n1,{2**53 + 1}\n1.0,1.0\n"),
        ("data.jsonl", f'{{"y": 1, "p": {2**53 + 1}}}\n{{"y": 1.0, "p": 1.0}}\n'),
    ],
)
@pytest.mark.filterwarnings("ignore:DeLong")
def test_large_labels_among_floats_are_refused(tmp_path, name, text):
    with pytest.raises(ValueError, match=r"y_pred.*2\*\*53"):
        from_text(tmp_path, text, name, y_pred="p", y_score=None)
    assert from_text(tmp_path, "y,p\n0,0.5\n1,1e300\n").metrics["roc_auc_score"] == 1


@pytest.mark.parametrize("form", ["csv", "titled csv", "parquet"])
@pytest.mark.filterwarnings("ignore:DeLong")
def test_names_that_repeat_or_differ_in_case(tmp_path, form):
    def area(names, score):
        if form == "parquet":
            path = tmp_path / "data.parquet"
            columns = [[{"s": [1]}] * 2, [0, 1], [0.9, 0.1], [0.1, 0.9]]
            pq.write_table(pa.table(columns, names=["nested", *names]), path)
        else:
            path = tmp_path / "data.csv"
            title = "Results\n" * (form != "csv")
            path.write_text(f"{title}{','.join(names)}\n0,0.9,0.1\n1,0.1,0.9\n")
        return evaluate("y", y_score=score, data=path).metrics["roc_auc_score"]

    assert (area("ySs", "S"), area("ySs", "s"), area(["y", "s", "s_1"], "s_1")) == (0, 1, 1)
    with pytest.raises(ValueError, match="2 columns named 's'"):
        area("yss", "s")
    with pytest.raises(ValueError, match="no column 's_1'"):
        area("yss", "s_1")


@pytest.mark.filterwarnings("ignore:DeLong")
def test_parquet_text_groups_stay_text(tmp_path):
    path = parquet(tmp_path, y=[0, 1], p=[0.2, 0.9], g=["9", "10"])
    assert list(evaluate("y", y_score="p", groups="g", data=path).to_dict()["groups"]) == [
        "10",
        "9",
    ]
