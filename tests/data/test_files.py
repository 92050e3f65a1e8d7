"""However a table is saved, the same table comes back, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from autoens.data import Schema, limits, read_raw, read_table
from autoens.errors import DataError

HEADER = "code,city,spend,visits\n"
ROWS = ["007,Zürich,12.5,3\n", "012,Paris,7.25,4\n", "345,Zürich,100.0,1\n", "099,Paris,0.5,8\n"]
BODY = "".join(ROWS)
CLEAN = HEADER + BODY
TABLE = pd.DataFrame(
    {
        "code": pd.Categorical(["007", "012", "345", "099"]),
        "city": pd.Categorical(["Zürich", "Paris", "Zürich", "Paris"]),
        "spend": [12.5, 7.25, 100, 0.5],
        "visits": [3, 4, 1, 8],
    }
)


def zipped(*names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return buffer.getvalue()


SAVED_AS = {
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "bars.txt": CLEAN.replace(",", "|"),
    "german.csv": CLEAN.replace(",", ";").replace(".", ",").encode("cp1252"),
    "padded.csv": CLEAN.replace(",", " , "),
    "spaced quotes.csv": CLEAN.replace("Paris", ' "Paris"'),
    "windows.CSV": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac.csv": CLEAN.replace("\n", "\r"),
    "unicode.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "no last newline.csv": CLEAN.rstrip(),
    "trailing separators.csv": HEADER + BODY.replace("\n", ",\n"),
    "a.csv.gz": gzip.compress(CLEAN.encode()),
    "a.csv.bz2": bz2.compress(CLEAN.encode()),
    "a.csv.xz": lzma.compress(CLEAN.encode()),
    "a.zip": zipped("a.csv"),
    "a.jsonl": TABLE.to_json(orient="records", lines=True),
    "a.parquet": TABLE.to_parquet(),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(read, name):
    assert_frame_equal(read(SAVED_AS[name], name)[0], TABLE)


@pytest.mark.parametrize("name", ["tabs.tsv", "a.parquet"])
def test_a_clean_file_gives_no_warning_and_a_frame_that_can_be_edited(read, name):
    table, told = read(SAVED_AS[name], name)
    table.loc[0, ["spend", "visits"]] = 1
    assert told == ""


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Sales, by city\n\n" + CLEAN, "1 title row: line 1"),
        ("Sales, by city, May, final\n\n" + CLEAN, "1 title row: line 1"),
        ("Sales,,,\nFrom,2024-01-01,Smith,\n" + CLEAN, "2 title rows: lines 1, 2"),
        (HEADER + "\n,,,\n" + BODY + "  \n", "3 empty rows: lines 2, 3, 8"),
        (CLEAN + "\nSource: the shop, May\n", "1 footer or comment row: line 7"),
        (CLEAN + "(4 rows)\n", "1 footer or comment row: line 6"),
        (HEADER + ROWS[0] + "Part two\n" + HEADER + "".join(ROWS[1:]), "1 repeated header: line 4"),
        (CLEAN + "Total,,120.25,16\n", "1 totals row: line 6"),
        (CLEAN + ",,120.25,16\n", "1 totals row: line 6"),
        (CLEAN.replace("\n", ",\n"), "1 column with no name and no values"),
    ],
)
def test_what_is_not_data_is_left_out_and_named(read, content, note):
    table, told = read(content)
    assert_frame_equal(table, TABLE)
    assert note in told


def test_a_company_called_total_is_data(read):
    assert len(read("firm,sales\nShell,5\nBP,7\nEni,2\nTotal,6\n")[0]) == 4
    assert len(read("firm,sales\nShell,5\nBP,7\nEni,2\nTotal,14\n")[0]) == 3


def test_no_full_row_is_dropped_at_predict(saved):
    schema = Schema.infer(read_raw(saved(CLEAN)).frame)
    raw = read_raw(saved("Title\n" + CLEAN + "Total,,120.25,16\n555,,,\n"), schema=schema, labelled=False)
    assert raw.frame["code"].tolist() == ["007", "012", "345", "099", "Total", "555"]


def test_raw_cells_are_verbatim_and_indexed_by_line(saved):
    frame = read_raw(saved('id,note,x\n00123,"two\nlines",1.50\n\n 7 ,None,NA\n')).frame
    assert frame.to_dict("index") == {
        2: {"id": "00123", "note": "two\nlines", "x": "1.50"},
        5: {"id": " 7 ", "note": "None", "x": "NA"},
    }


def test_a_short_row_keeps_its_place_and_is_named(read):
    table, told = read(CLEAN.replace("7.25,4", "7.25"))
    assert table["visits"].fillna(-1).tolist() == [3, -1, 1, 8]
    assert "Too few fields on line 3" in told


def test_stray_quotes_that_pair_up_are_named(read):
    assert "quote on line 2 joins lines" in read('a\tb\tc\n1\t"x\t3\n2\ty"\t4\n5\tz\t6\n')[1]


def test_names_are_unpadded_and_made_distinct(read):
    table, told = read(" a ,a,,a.1\n1,2,3,4\n5,6,7,9\n")
    assert list(table) == ["a", "a.2", "Unnamed: 2", "a.1"]
    assert "'a' is used again by column 2" in told


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        (BODY, ["0", "1", "2", "3"], 4),
        ("1,2,3\n4,5,6\n7,8,9\n", ["0", "1", "2"], 3),
        ("red,big\nred,small\nblue,big\n", ["0", "1"], 3),
        ("colour,size\nred,small\nblue,big\n", ["colour", "size"], 2),
        ("country,2015,2020\nChad,5,6\nPeru,7,9\n", ["country", "2015", "2020"], 2),
        ("0,1,2\n0.5,7,2\n0.7,3,9\n", ["0", "1", "2"], 2),
        (",colour\n0,red\n1,blue\n", ["Unnamed: 0", "colour"], 2),
        ("shop,2024-01\nA,5\nB,7\n", ["shop", "2024-01"], 2),
        ("height\n1.5\n1.7\n", ["height"], 2),
    ],
)
def test_the_header_is_found_or_found_absent(read, content, names, rows):
    table, _ = read(content)
    assert (list(table), len(table)) == (names, rows)


def test_the_user_can_settle_the_header(read):
    assert list(read(BODY, header=True)[0]) == ["007", "Zürich", "12.5", "3"]
    assert len(read("colour,size\nred,small\nblue,big\n", header=False)[0]) == 3


def test_one_headerless_row_is_scored_without_its_target(saved):
    schema = Schema.infer(read_raw(saved(BODY)).frame, aside=[1])
    raw = read_raw(saved("012,7.25,4\n"), schema=schema)
    assert schema.encode(raw.frame).matrix.values.tolist() == [[1, 7.25, 4]]


def test_a_workbook_gives_its_largest_sheet_without_title_or_footer(tmp_path):
    path = tmp_path / "book.xlsx"
    rows = [["Sales"], [], list(TABLE), *TABLE.to_numpy().tolist(), [], ["Source: the shop"]]
    with pd.ExcelWriter(path) as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="cover", header=False, index=False)
        pd.DataFrame(map(pd.Series, rows)).to_excel(book, sheet_name="sales", header=False, index=False)
    with pytest.warns(UserWarning) as caught:
        assert_frame_equal(read_table(path), TABLE)
    assert "'sales', and left out 'cover'" in str(caught.pop(UserWarning).message)


def test_long_integer_ids_beside_blanks_are_not_rounded(saved):
    ids = pd.DataFrame({"id": pd.array([2**60 + 1, None], dtype="Int64")})
    assert read_raw(saved(ids.to_parquet(), "a.parquet")).frame["id"].iloc[0] == 2**60 + 1
    assert read_raw(saved(f'{{"id": {2**60 + 1}}}\n{{}}\n', "a.jsonl")).frame["id"].iloc[0] == 2**60 + 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", ",,\n,,\n", "is empty"),
        ("a.csv", HEADER, "no rows of data"),
        ("a.csv", CLEAN.replace("7.25", "7,25"), "4 columns, but more fields on line 3"),
        ("a.csv", CLEAN.replace("012,Paris", '012,"Paris'), "Line 3 .* opens a quote"),
        ("a.csv", CLEAN.replace("7.25,4", '7.25,"4'), "Line 3 .* opens a quote"),
        ("a.csv", TABLE.to_parquet(), "not (a )?text"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        ("a.zip", zipped("a.csv", "b.csv"), "must hold one file"),
        ("a.parquet", CLEAN, "cannot be read"),
        ("a.xlsx", CLEAN, "cannot be read as a workbook"),
        ("a.jsonl", '{"a": 1}\n{"a": \n', "Line 2 .* is not one JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_broken_file_gets_one_line_that_names_it(saved, name, content, message):
    with pytest.raises(DataError, match=message) as caught:
        read_table(saved(content, name))
    assert name in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"no file .*absent\.csv"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(("unit", "limit"), [("rows", 3), ("columns", 3), ("bytes", 1000)])
def test_input_past_a_limit_is_refused(saved, monkeypatch, unit, limit):
    monkeypatch.setitem(limits.LIMITS, unit, limit)
    with pytest.raises(DataError, match=f"limit of {limit:,} {unit}"):
        read_raw(saved(gzip.compress((HEADER + BODY * 100).encode()), "a.csv.gz"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "Total,,120.25,16\n,,,\nExported on 2024-01-01,,,\n",
        CLEAN + "Total,,120.25,16\nSource: the shop,,,\nPage one,,,\n",
        HEADER + "Total,,120.25,16\n" + BODY,
        CLEAN + "Total,,120.25,16\nAverage,,30.06,4\n",
        CLEAN + "Subtotal,,120.25,16\nGrand total,,120.25,16\n",
    ],
)
def test_a_total_is_found_above_a_padded_footer_and_under_the_header(read, text):
    table, notes = read(text)
    assert_frame_equal(table, TABLE, check_categorical=False)
    assert "1 totals row" in notes


def test_a_first_row_that_is_only_called_total_stays(read):
    assert len(read(HEADER + "Total,,3.5,2\n" + BODY)[0]) == 5


def test_a_first_row_whose_flags_come_once_more_is_no_total(read):
    rows = ["lag,new_year,holiday", ",1,1", *(f"{day}.5,0,0" for day in range(30)), "7.5,1,1", "8.5,0,0"]
    assert len(read("\n".join(rows))[0]) == 33
