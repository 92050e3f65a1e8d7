"""Reading and writing in parts gives what reading and writing whole does."""

import gzip
import json
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from autoens.data import Schema, TableWriter, blocks, delimited, read_chunks, read_raw
from autoens.errors import DataError

SCHEMA = Schema.infer(
    pd.DataFrame({"id": ["a", "b"], "note": ["x", "y"], "size": [1, 2], "city": ["u", "v"]})
)
NOTES = ["plain", '"two\nlines"', '5" disk', '""', '"a;"', '"say ""hi""\n"', "Zürich", ""]
ODD_ROWS = ["", ";;;", "id;note;size;city", "# remark", "short;row", "x;y;3;z;"]


def messy_text(seed):
    rng = np.random.default_rng(seed)
    rows = [f"{row:05};{rng.choice(NOTES)};{row},5;Köln" for row in range(400)]
    for at in rng.integers(100, 400, 30):
        rows.insert(at, rng.choice(ODD_ROWS))
    return "\n".join(["Report", "", "id;note;size;city", *rows, "Total;;9;", "", "Source;here"])


def read_both_ways(path, monkeypatch, rows=37):
    whole = read_raw(path, schema=SCHEMA, labelled=False)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1500)
    monkeypatch.setattr(delimited, "FEWEST_ROWS", 1)
    chunks = list(read_chunks(path, SCHEMA, rows=rows))
    assert all(0 < len(chunk.frame) <= rows for chunk in chunks)
    joined = pd.concat([chunk.frame for chunk in chunks])
    pd.testing.assert_frame_equal(joined, whole.frame, check_dtype=False, check_index_type=False)
    assert sum((chunk.notes for chunk in chunks), ()) == whole.notes
    return joined


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\n"), ("cp1252", "\r\n"), ("utf-16", "\n")])
def test_delimited_text(saved, monkeypatch, seed, encoding, end):
    frame = read_both_ways(saved(messy_text(seed).replace("\n", end).encode(encoding)), monkeypatch)
    assert (frame.city == "Köln").sum() == 400
    assert frame.id.iloc[-1] == "Total"


@pytest.mark.parametrize("suffix", ["gz", "zst"])
def test_compressed_text(saved, monkeypatch, suffix):
    text = messy_text(0).encode()
    packed = gzip.compress(text) if suffix == "gz" else pa.compress(text, "zstd", asbytes=True)
    assert len(read_both_ways(saved(packed, f"t.csv.{suffix}"), monkeypatch)) > 400


def test_a_key_that_appears_late_is_a_column_from_the_start(saved, monkeypatch):
    records = [{"id": row} | ({"size": 2} if row > 90 else {}) for row in range(100)]
    frame = read_both_ways(saved("\n".join(map(json.dumps, records)), "t.jsonl"), monkeypatch)
    assert frame["size"].count() == 9


def test_parquet_keeps_an_index_of_even_steps(tmp_path, monkeypatch):
    pd.DataFrame({"size": np.arange(100.0)}, pd.RangeIndex(7, 207, 2, name="id")).to_parquet(
        tmp_path / "t.pq"
    )
    assert list(read_both_ways(tmp_path / "t.pq", monkeypatch).id) == list(range(7, 207, 2))


def test_an_error_in_a_late_chunk_gives_the_line_in_the_file(saved, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1500)
    monkeypatch.setattr(delimited, "FEWEST_ROWS", 1)
    path = saved("id,note,size,city\n" + '1,"a\nb",2,c\n' * 500 + "1,a,2,c,extra\n")
    with pytest.raises(DataError, match="line 1002"):
        list(read_chunks(path, SCHEMA))


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.parquet"])
def test_parts_of_unlike_types_are_written_as_one_table(tmp_path, name):
    with TableWriter(tmp_path / name) as out:
        for ids in ([None, None], [1, 2], ["007", "x"]):
            out.write(pd.DataFrame({"id": pd.Series(ids, dtype=object), "p": 0.5}))
        assert not (tmp_path / name).exists()
    assert list(read_raw(tmp_path / name).frame.id.fillna("")) == ["", "", "1", "2", "007", "x"]
    assert len(list(tmp_path.iterdir())) == 1


def test_an_error_between_parts_leaves_no_file(tmp_path):
    with pytest.raises(KeyError), TableWriter(tmp_path / "out.csv") as out:
        out.write(pd.DataFrame({"a": [1]}))
        raise KeyError
    assert not list(tmp_path.iterdir())


def test_unseen_levels_can_be_counted_over_chunks():
    unseen, frame = {}, pd.DataFrame({"id": "a", "note": "x", "size": 1, "city": ["u", "w", "w"]})
    assert [SCHEMA.encode(frame, unseen=unseen).notes for _ in range(2)] == [(), ()]
    assert unseen == {"city": Counter(w=4)}


def test_a_row_alone_is_encoded_as_in_a_large_table():
    rng = np.random.default_rng(0)
    choices = {
        "float": [1.5, np.nan, -200.0, np.inf],
        "spelled": ["1.234,5", "-200,0", " 7 ", "n/a", "1.250", None],
        "share": ["12%", "0,5%"],
        "day": ["13/02/2024", "01/02/2024", "2024-03-01T12:00:01.5+02:00", "?"],
        "stamp": pd.to_datetime(["2024-01-01 10:00:00.123456789", None], utc=True),
        "span": pd.to_timedelta(["90min", None]),
        "clock": ["18:30", "6:30 pm"],
        "flag": ["yes", "No", None],
        "truth": [True, False],
        "code": ["007", "12", "-200", "Ab", "ab "],
        "large": pd.Categorical([2**60, 2**60 + 1]),
        "prose": [f" so many words in row {row}" for row in range(500)] + ["NULL", None] * 40,
    }
    frame = pd.DataFrame(
        {
            name: pd.Series(cells).sample(60, replace=True, random_state=rng).array
            for name, cells in choices.items()
        }
    )
    schema = Schema.infer(frame, missing=[-200])
    whole, rows = schema.encode(frame).matrix, [schema.encode(frame[at : at + 1]).matrix for at in range(60)]
    np.testing.assert_array_equal(np.vstack([row.values for row in rows]), whole.values)
    assert [row.texts[11][0] for row in rows] == list(whole.texts[11])
