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


def shards(folder, *texts, ending="csv"):
    paths = [folder / f"{at}.{ending}" for at in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode())
    return paths


def json_lines(*pairs):
    return "".join(f'{{"y": {true}, "q": {predicted}}}\n' for true, predicted in pairs)


WORDS = [('"a"', '"a"'), ('"b"', '"b"')]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["y,q\n0,0\n1,1\nNA,NA\n1,0\n"], "column 'y' has NA at row 2 of .*0.csv"),
        (["y,q\n0,0\n1, null\n"], "column 'q' has null at row 1"),
        (["y,q\nTRUE,TRUE\nFALSE,FALSE\nNA,NA\n"], "NA at row 2"),
        (["y,q\n0,0\n1,1\n", "y,q\nNA,0\n"], "NA at row 0 of .*1.csv"),
        (["y,q\n" + "01,02\n" * 30_000 + "NA,01\n"], "NA at row 30000"),
        (["y,q\n0,0\n#DIV/0!,1\n"], "#DIV/0! at row 1"),
        (["y,q\n0,0\n1,inf\n"], "inf at row 1"),
        (["y,q\n0,0\n?,1\n"], r"\? at row 1"),
        (["y,q\ncat,cat\ndog,#N/A\n"], "#N/A at row 1"),
        (["y,q\n0,0\n1,1\ny,q\n1,1\n"], "header .* occurs again"),
        (["\ufeffy,q\ncat,dog\n" * 2], "header .* occurs again"),
        (["y,q\n01,1\n10,10\n"], "'01' and '1' are one value"),
        (["y,q\n1,1\nother,other\n", "y,q\n1.0,1.0\n"], r"'1' and '1\.0' are one value"),
        (["y,q\nTrue,True\n1,1\n0,0\n"], "'1' and 'True' are one value"),
        ([json_lines(*WORDS, ("NaN", '"a"'))], "column 'y' has NaN at row 2"),
        ([json_lines(*WORDS * 15_000, ('"a"', "NaN"))], "column 'q' has NaN at row 30000"),
        ([json_lines((0, 0), ('"NA"', 1))], '"NA" at row 1'),
        ([json_lines(("true", 1), (0, "false"), (1, "true"))], "are one value"),
        ([json_lines(*WORDS, ('["a", "b"]', '"a"'))], "at row 2 .* one number or text"),
        ([json_lines(('"a"', '["a"]'))], "column 'q' .* lists or records"),
    ],
    ids=lambda value: "" if isinstance(value, list) else None,
)
def test_what_is_no_label_never_becomes_a_class(tmp_path, texts, message):
    paths = shards(tmp_path, *texts, ending="jsonl" if texts[0][0] == "{" else "csv")
    with pytest.raises(ValueError, match=message):
        evaluate("y", "q", data=paths)


@pytest.mark.parametrize(
    ("texts", "classes", "accuracy"),
    [
        (["y,q\n1,1\n2,2\nother,2\n1,1\n"], ["1", "2", "other"], 0.75),
        (["y,q\n01,10\n10,10\n11,11\n11,11\n"], ["01", "10", "11"], 0.75),
        (["y,q\n01,1\n1,01\n"], ["01", "1"], 0),
        (["y,q\n1,1\n", "y,q\n", "y,q\nother,1\n1,2\n"], ["1", "2", "other"], 1 / 3),
        (["y,q\n", "y,q\n1,1\n2,1\n"], [1, 2], 0.5),
        (["y,q\nNA,NA\n", "y,q\nDE,NA\n"], ["DE", "NA"], 0.5),
        (["y,q\ny,q\ny,y\n"], ["q", "y"], 0.5),
        ([json_lines(('"NaN"', '"NaN"'), ('"[1]"', '"NaN"'))], ["NaN", "[1]"], 0.5),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_labels_have_one_type_in_all_columns_and_files(tmp_path, texts, classes, accuracy):
    paths = shards(tmp_path, *texts, ending="jsonl" if texts[0][0] == "{" else "csv")
    report = evaluate("y", "q", data=paths)
    assert (report.classes, report.metrics["accuracy_score"]) == (classes, accuracy)


@pytest.mark.parametrize("limit", [None, "1MB"])
def test_a_group_is_the_same_as_an_integer_and_as_a_float(frame, tmp_path, limit):
    write(frame[:20_000], tmp_path / "0.csv")
    write(frame[20_000:].astype({"day": float}), tmp_path / "1.csv")
    report = evaluate("y", y_score="p", groups="day", data=tmp_path / "*.csv", memory_limit=limit)
    assert str(report) == str(evaluate("y", y_score="p", groups="day", data=frame))


def test_a_gap_among_numbered_groups_is_refused(tmp_path):
    with pytest.raises(ValueError, match="column 'g' has NA at row 1"):
        from_text(tmp_path, "y,p,g\n0,0.2,1\n1,0.9,NA\n", groups="g")


def test_lists_and_records_are_refused(frame, tmp_path):
    frame[:4].to_json(tmp_path / "data.json")
    with pytest.raises(ValueError, match=r"column 'y' .* one flat object per row"):
        evaluate("y", "day", data=tmp_path / "data.json")
    path = parquet(tmp_path, y=[0, 1], p=[[0.8, 0.1, 0.1]] * 2)
    for arguments in ({"y_pred": "p"}, {"y_score": "p"}, {"y_pred": "y", "groups": "p"}):
        with pytest.raises(ValueError, match=r"column 'p' .* holds lists or records"):
            evaluate("y", **arguments, data=path)


@pytest.mark.parametrize("name", ["data.tsv", "data.csv"])
@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(("above", "hidden"), [(5, 0), (5, 50), (30_000, 1)])
def test_stray_quotes_between_tabs_hide_no_rows(tmp_path, name, place, above, hidden):
    def line(text, cells=("1", "0.5")):
        return "\t".join([*cells[:place], text, *cells[place:]]) + "\n"

    rows = ["ok"] * above + ['"he said'] + ["x"] * hidden + ['bye"', "z"]
    with pytest.raises(ValueError, match=f"a quote in field {place + 1} closes on a later line"):
        from_text(tmp_path, line("text", "yp") + "".join(map(line, rows)), name)


def test_quoted_lines_and_tabs_in_a_tsv_are_one_cell(tmp_path):
    notes = ["two\nlines", 'a "quote"\tand a tab', "if x:\n\t\treturn", "\n"]
    frame = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.2, 0.6, 0.6, 0.9], "note": notes})
    report = evaluate("y", y_score="p", data=write(frame, tmp_path / "data.tsv"))
    assert (report.rows, report.metrics["roc_auc_score"]) == (4, 0.875)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("y,q\nno,0\nyes,1\n", "a.csv"),
        ("y,q\ncat,0.13\ndog,0.92\n", "a.csv"),
        ("y,q\ntrue,T\nfalse,F\n", "a.csv"),
        ('{"y": "cat", "q": 0}\n{"y": "dog", "q": 1}\n', "a.jsonl"),
    ],
)
def test_names_against_numbers_are_refused(tmp_path, text, name):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match="text labels and numbers cannot be mixed"):
        evaluate("y", "q", data=tmp_path / name)


def test_numbers_may_follow_many_rows_of_words(tmp_path):
    (tmp_path / "a.csv").write_text("y,q\n" + "other,1\n" * 30_000 + "1,1\n")
    with pytest.warns(fastclf.UndefinedMetricWarning):
        assert evaluate("y", "q", data=tmp_path / "a.csv").metrics["accuracy_score"] == 1 / 30_001
