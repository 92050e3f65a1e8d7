"""A stored schema on new rows."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from autoens.data import Schema, select
from autoens.errors import DataError, ModelError

TRAIN = pd.DataFrame(
    {
        "sex": ["F", "F", "M"],
        "visits": [1, 2, 3000],
        "spend": [0.5, 1.25, np.nan],
        "day": pd.to_datetime(["1970-01-02", "1970-02-01", "1970-01-14"]),
        "active": [True, False, True],
    }
)
MATRIX = np.array([[0, 1, 0.5, 1, 1], [0, 2, 1.25, 31, 0], [1, 3000, np.nan, 13, 1]])
SCHEMA = Schema.infer(TRAIN)


@pytest.mark.parametrize(
    "table",
    [
        TRAIN,
        TRAIN.convert_dtypes(),
        TRAIN.convert_dtypes(dtype_backend="pyarrow"),
        TRAIN.astype(object),
        TRAIN.astype("str"),
        TRAIN.astype({"sex": "category", "visits": float}),
        TRAIN.assign(day=TRAIN["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        TRAIN.to_numpy(),
        TRAIN.to_dict("records"),
        pl.from_pandas(TRAIN),
    ],
)
def test_every_kind_of_table_fits_and_encodes_alike(table):
    schema = Schema.infer(table)
    assert schema.categorical.tolist() == [True, False, False, False, False]
    assert_array_equal(schema.encode(table).matrix.values, MATRIX)
    assert_array_equal(SCHEMA.encode(table).matrix.values, MATRIX)


def test_another_spelling_gives_the_same_numbers():
    respelled = {
        "sex": ["f", " F", "m"],
        "visits": ["1.0", "2", "3,000"],
        "spend": ["0,5", "1,25 €", "n/a"],
        "day": ["02/01/1970", "1 Feb 1970", "14/01/1970"],
        "active": ["yes", "0", "TRUE"],
    }
    train = pd.DataFrame(respelled).assign(visits=["1", "2", "3,000"])
    assert_array_equal(SCHEMA.encode(train).matrix.values, MATRIX)
    assert_array_equal(SCHEMA.encode(train.assign(visits=["1.0", "2.0", "3000.0"])).matrix.values, MATRIX)


def test_codes_are_found_after_a_spreadsheet_has_eaten_their_zeros():
    schema = Schema.infer(pd.DataFrame({"zip": ["01234", "01234", "00501"]}))
    assert schema.encode(pd.DataFrame({"zip": [501.0, 1234.0]})).matrix.values.tolist() == [[1], [0]]


def test_columns_are_matched_by_name():
    shuffled = TRAIN[TRAIN.columns[::-1]].assign(extra="x").rename(columns={"sex": " SEX"})
    assert_array_equal(SCHEMA.encode(shuffled).matrix.values, MATRIX)
    with pytest.raises(DataError, match=r"no column 'visits'\. Did you mean 'visit'"):
        SCHEMA.encode(TRAIN.rename(columns={"visits": "visit"}))
    with pytest.raises(DataError, match="4 columns to match by position; the model expects 5"):
        SCHEMA.encode(MATRIX[:, :4])


def test_any_name_works_and_is_kept():
    names = ["a:b", "a,b", "a_b", "x[0]", "возраст", 0, "A_B"]
    frame = pd.DataFrame([range(7), range(1, 8)], columns=names)
    schema = Schema.infer(frame)
    assert schema.names == tuple(map(str, names))
    assert_array_equal(schema.encode(frame[names[::-1]]).matrix.values, frame)
    assert select(frame, ["0"]).squeeze().tolist() == [5, 6]


def test_unseen_levels_are_blank_and_counted():
    matrix, notes = SCHEMA.encode(TRAIN.assign(sex=["X", "0", None], active=["yes", "maybe", "no"]))
    assert_array_equal(matrix.values[:, [0, 4]], [[np.nan, 1], [np.nan, np.nan], [np.nan, 0]])
    assert "'sex' has 2 rows of a level not seen" in notes[0]
    assert "'active' has 1 row of a level not seen" in notes[1]


def test_blanks_and_infinities_are_nan_never_zero():
    matrix, notes = SCHEMA.encode(TRAIN.assign(visits=[None, np.inf, 3]))
    assert_array_equal(matrix.values[:, 1], [np.nan, np.nan, 3])
    assert notes == ("Column 'visits' is infinite on row 1, which counts as blank.",)


@pytest.mark.parametrize(("name", "cell"), [("visits", "many"), ("day", "2024-02-30"), ("day", 45000)])
def test_an_unreadable_value_is_refused_until_it_is_declared_blank(name, cell):
    new = TRAIN.iloc[[1]].assign(**{name: cell})
    with pytest.raises(DataError, match=f"'{name}' holds .* '{cell}' on row 1.*data.missing"):
        SCHEMA.encode(new)
    assert np.isnan(SCHEMA.encode(new, missing=[cell]).matrix.values).sum() == 1


def test_a_spelling_that_training_never_showed_is_not_guessed():
    new = TRAIN.iloc[:1].assign(day="01/02/1970")
    with pytest.raises(DataError, match="date_dmy"):
        SCHEMA.encode(new)
    assert SCHEMA.encode(new, types={"day": "date_dmy"}).matrix.values[0, 3] == 31
    with pytest.raises(DataError, match="fitted as date"):
        SCHEMA.encode(new, types={"day": "category"})


def test_the_stored_style_reads_one_row_and_a_contrary_file_is_refused():
    schema = Schema.infer(pd.DataFrame({"day": ["13/01/1970"], "sum": ["1.234,5"]}))
    assert schema.encode([{"day": "01/02/1970", "sum": "1.250"}]).matrix.values.tolist() == [[31, 1250]]
    with pytest.raises(DataError, match="'01/13/1970' on row 1 can only be read with month first"):
        schema.encode(pd.DataFrame({"day": ["01/02/1970", "01/13/1970"], "sum": 1}))


@pytest.mark.parametrize(("fitted", "new"), [("12%", "12"), ("12", "12%")])
def test_a_percent_sign_that_comes_or_goes_is_named(fitted, new):
    assert "use of % on row 0" in Schema.infer([{"rate": fitted}]).encode([{"rate": new}]).notes[0]


def test_columns_left_out_are_counted_and_not_needed_later():
    frame = TRAIN.assign(key=[7, 8, 9], nothing=None, vague="01/02/24")
    schema = Schema.infer(frame, aside=["active"], ids=["key"], drop=["vague", "day"])
    assert schema.notes == (
        "Left out 2 columns (listed in data.drop): 'day', 'vague'.",
        "Left out 1 column (no values): 'nothing'.",
        "Left out 1 column (id): 'key'.",
    )
    assert_array_equal(schema.encode(TRAIN[["sex", "visits", "spend"]]).matrix.values, MATRIX[:, :3])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TRAIN, {"drop": ["spent"]}, r"no column 'spent' \(data.drop\). Did you mean 'spend'"),
        (TRAIN, {"types": {"sax": "id"}}, r"no column 'sax' \(data.types\)"),
        (TRAIN, {"drop": list(TRAIN)}, "No column is left"),
        (TRAIN[["sex", "sex"]], {}, "2 columns named 'sex'"),
        (TRAIN[:0], {}, "is empty"),
        (np.zeros(3), {}, "rows and columns"),
    ],
)
def test_what_cannot_be_fitted_is_refused(table, options, message):
    with pytest.raises(DataError, match=message):
        Schema.infer(table, **options)


def test_a_bad_weight_is_named_with_its_rows():
    assert SCHEMA.weights(TRAIN, "visits").tolist() == [1, 2, 3000]
    with pytest.raises(DataError, match="'visits' is negative, infinite or blank on rows 0, 2"):
        SCHEMA.weights(TRAIN.assign(visits=[-1, 2, None]), "visits")


def test_the_input_is_not_changed():
    array = np.array([[1.5, np.inf], [-200, 2]])
    Schema.infer(array, missing=[-200]).encode(array)
    assert array.tolist() == [[1.5, np.inf], [-200, 2]]


def test_json_round_trip():
    assert Schema.from_json(json.loads(json.dumps(SCHEMA.to_json()))) == SCHEMA


@pytest.mark.parametrize(
    "damage",
    [{"role": "magic"}, {"role": "id"}, {"levels": []}, {"levels": [1]}, {"name": "visits"}, {"extra": 1}],
)
def test_a_damaged_schema_is_refused(damage):
    stored = SCHEMA.to_json()
    stored["columns"][0].update(damage)
    with pytest.raises(ModelError, match="damaged"):
        Schema.from_json(stored)


@pytest.mark.parametrize("spelling", ["{:.2f} kg", "{:.2f}kg", "{:.2f} m²", "{:.2f} °C", "{:,.2f} hours"])
def test_numbers_with_one_unit_are_numbers_and_another_unit_is_refused(spelling):
    amounts = 37.25 * np.arange(-5, 45)
    schema = Schema.infer(table := pd.DataFrame({"size": list(map(spelling.format, amounts))}))
    schema = Schema.from_json(schema.to_json())
    for rows in table, pd.DataFrame({"size": amounts}), table[:3]:
        assert schema.encode(rows).matrix.values[:, 0].tolist() == amounts[: len(rows)].tolist()
    with pytest.raises(DataError, match="'3 lb'"):
        schema.encode(pd.DataFrame({"size": ["3 lb"]}))


def test_codes_and_a_few_terms_have_no_unit_and_periods_are_dates():
    table = pd.DataFrame(
        {
            "seat": [f"{row % 25}B" for row in range(100)],
            "term": ["36 months", "60 months"] * 50,
            "month": pd.period_range("2020-01", periods=100, freq="M"),
            "share": [f"{row}%" if row % 2 else f"{row}" for row in range(100)],
        }
    )
    schema = Schema.infer(table)
    assert [column.role for column in schema.columns] == ["category", "category", "date", "number"]
    assert "'share' has % in only some cells" in schema.notes[0]


def test_numbered_columns_go_by_name_in_a_frame_and_by_position_in_an_array():
    table = pd.DataFrame(np.arange(6.0).reshape(2, 3))
    ranked = table[[2, 0, 1]]
    schema = Schema.infer(ranked)
    for rows in ranked, table, ranked.to_numpy(), table.rename(columns=str):
        assert schema.encode(rows).matrix.values.tolist() == ranked.to_numpy().tolist()


def test_a_list_is_the_same_level_from_parquet_and_from_json():
    lists = [[1, 2], [3]] * 20
    schema = Schema.infer(pd.DataFrame({"tags": list(map(np.array, lists))}))
    assert schema.encode(pd.DataFrame({"tags": lists})).matrix.values[:2, 0].tolist() == [0, 1]


def test_a_second_unit_leaves_words_but_a_singular_or_early_blanks_do_not():
    sizes = np.arange(300) % 60 + 1
    table = pd.DataFrame(
        {
            "disk": [f"{size} GB" if size > 2 else f"{size} TB" for size in sizes],
            "power": [f"{size} MW" if size > 2 else f"{size} mW" for size in sizes],
            "stay": [f"{size} day{'s' * (size > 1)}" for size in sizes.tolist()],
            "weight": [None] * 50 + [f"{size} kg" for size in sizes[50:]],
        }
    )
    schema = Schema.infer(table)
    assert [column.role for column in schema.columns] == ["category", "category", "number", "number"]
    assert schema.encode(table).matrix.values[:, 2].tolist() == sizes.tolist()
