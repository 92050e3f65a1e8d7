"""What a column is taken to mean, from the way that its cells are spelled."""

import numpy as np
import pandas as pd
import pytest

from autoens.data import Schema
from autoens.errors import DataError

NAN = np.nan


def table(**columns):
    return pd.DataFrame(columns, dtype="str").assign(filler=1)


def infer(cells, name="x", **options):
    frame = table(**{name: cells})
    schema = Schema.infer(frame, **options)
    return schema[name], schema.encode(frame).matrix.values[:, 0], " ".join(schema.notes)


def days(*moments):
    return [(pd.Timestamp(moment) - pd.Timestamp(0)) / pd.Timedelta(days=1) for moment in moments]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234,50", "7,5", "1.000"], [1234.5, 7.5, 1000]),
        (["1,234.50", "7.5", "1,000"], [1234.5, 7.5, 1000]),
        (["1 234,5", "1\u202f000", "1'000"], [1234.5, 1000, 1000]),
        (["12,34,567", "5"], [1234567, 5]),
        (["950", "1.250", "12.345"], [950, 1250, 12345]),
        (["950", "1,250", "12,345"], [950, 1250, 12345]),
        (["1.250", "12.345"], [1.25, 12.345]),
        (["$1,200", "-$5", "($30)", "$-2"], [1200, -5, -30, -2]),
        (["3,50 €", "\u22122 €", "4- €"], [3.5, -2, -4]),
        (["12.3%", "100 %"], [0.123, 1]),
        (["1e3", "+2", ".5", "-1.5E-2"], [1000, 2, 0.5, -0.015]),
        (["1", "?", "N/A", " ", "-", "null", "None", None], [1, *[NAN] * 7]),
    ],
)
def test_numbers(cells, expected):
    column, values, _ = infer(cells)
    assert column.role == "number"
    np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-03-01", "2024-03-02 06:00"], ["2024-03-01", "2024-03-02 06:00"]),
        (["2024-03-01T12:00:00+02:00", "2024/3/1"], ["2024-03-01 10:00", "2024-03-01"]),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["1/2/24 3:30 PM", "2/13/24 12:00 AM"], ["2024-01-02 15:30", "2024-02-13"]),
        (["01.02.2024", "31.12.2023"], ["2024-02-01", "2023-12-31"]),
        (["March 3rd, 2024", "Mon, 4 Mar 2024", "5. März 2024"], ["2024-03-03", "2024-03-04", "2024-03-05"]),
        (["16-Mar-39", "05-Mar-64", "01-Jan-81"], ["1939-03-16", "1964-03-05", "1981-01-01"]),
        (["16-Mar-99", "29-Feb-00", "01-Jan-31"], ["1999-03-16", "2000-02-29", "2031-01-01"]),
        (["2024-03", "Apr 2024"], ["2024-03-01", "2024-04-01"]),
    ],
)
def test_dates(cells, expected):
    column, values, _ = infer(cells)
    assert (column.role, values.tolist()) == ("date", days(*expected))


def test_times_are_hours_and_booleans_are_bits():
    assert infer(["18.00.00", "6:30", "1:15 pm"])[1].tolist() == [18, 6.5, 13.25]
    assert infer(["Yes", "no ", "TRUE", "n", "0"])[1].tolist() == [1, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("x", [*map(str, range(100, 300)), "007"], "id"),
        ("x", ["01234", "98765"] * 20, "category"),
        ("x", [str(10**17 + row) for row in range(30)], "id"),
        ("x", [str(row) for row in range(30)], "number"),
        ("paid", [str(row) for row in range(30)], "number"),
        ("customerID", [str(row) for row in range(30)], "id"),
        ("x", [f"C-{row}" for row in range(30)], "id"),
        ("x", [f"it was number {row} of many" for row in range(30)], "text"),
        ("x", [f"red {cloth} shirt {row}" for row in range(15) for cloth in ("wool", "silk")], "text"),
        ("x", [f"这家餐厅的菜非常好吃{row}" for row in range(30)], "text"),
        ("x", [f"the same complaint for the {row % 120}th time in a row" for row in range(600)], "text"),
        ("x", ["I do not agree at all with this", "I agree with most of this"] * 20, "category"),
        ("x", [f"DE{row:02} 3704 0044 0532 0130" for row in range(30)], "id"),
        ("x", [f"ann.lee{row}@mail.example.org" for row in range(30)], "id"),
        ("x", [f"{first} {last}son" for first in ("Ann", "Bo", "Cy") for last in "ABCDEFGHIJ"], "id"),
        ("x", [f"C-{row}" for row in range(60_000)], "id"),
        ("x", [f"C-{row % 56_000}" for row in range(60_000)], "category"),
        ("x", ["1", "2", "3", "4+"] * 9, "category"),
        ("x", ["Y", "N", "F"], "category"),
        ("x", ["F", "F", "F"], "category"),
        ("x", ["yes", "no", "unknown"], "category"),
        ("x", [None, "n/a", " "], "empty"),
    ],
)
def test_roles(name, cells, role):
    assert infer(cells, name)[0].role == role


@pytest.mark.parametrize(
    ("cells", "settled", "expected"),
    [
        (["01/02/24", "03/04/24"], "date_dmy", days("2024-02-01", "2024-04-03")),
        (["01/02/24", "03/04/24"], "date_mdy", days("2024-01-02", "2024-03-04")),
        (["1,234", "5,678"], "number_point", [1234, 5678]),
        (["1,234", "5,678"], "number_comma", [1.234, 5.678]),
    ],
)
def test_what_is_ambiguous_is_refused_until_it_is_settled(cells, settled, expected):
    with pytest.raises(DataError, match=f"Column 'x' has '{cells[0]}'.*data.types.*{settled}"):
        infer(cells)
    assert infer(cells, types={"x": settled})[1].tolist() == expected


def test_a_column_that_mixes_styles_is_refused():
    with pytest.raises(DataError, match="two ways"):
        infer(["1.250", "1,250"])
    with pytest.raises(DataError, match="'01/02/2024' on row 2, which can be read in two ways"):
        infer(["13/01/2024", "01/13/2024", "01/02/2024"])


def test_a_column_in_doubt_follows_its_neighbours_and_says_so():
    frame = table(
        litres=["25.461", "8.972"], heat=["27,3", "9,5"], a=["01/02/2024"] * 2, b=["13/02/2024"] * 2
    )
    schema = Schema.infer(frame)
    assert schema.encode(frame).matrix.values[0, :3].tolist() == [25461, 27.3, *days("2024-02-01")]
    assert ["number_point" in schema.notes[0], "date_mdy" in schema.notes[1]] == [True, True]


@pytest.mark.parametrize("stray", ["about 7", "#DIV/0!"])
def test_a_stray_on_the_last_row_is_blank_but_never_silently(stray):
    column, values, told = infer([*map(str, range(5000)), stray])
    assert (column.role, values[-2], np.isnan(values[-1])) == ("number", 4999, True)
    assert f"{stray!r} on row 5000" in told


def test_many_strays_make_a_category_and_that_is_told():
    cells = ["428", "250", "410", "V57"] * 5
    assert "has 'V57', so its type is category" in infer(cells)[2]
    with pytest.raises(DataError, match="must hold numbers, but has 'V57'"):
        infer(cells, types={"x": "number"})


def test_mixed_currencies_are_named():
    assert "mixes the units $ and €" in infer(["$5", "€6"])[2]


def test_declared_blanks_match_by_value_and_by_text():
    np.testing.assert_array_equal(infer(["-200,0", "1,5", "-200"], missing=[-200])[1], [NAN, 1.5, NAN])
    assert np.isnan(infer(["1900-01-01", "2024-01-01"], missing=["1 Jan 1900"])[1]).tolist() == [True, False]
    assert infer(["a", "TBD", "b"], missing=["tbd"])[0].levels == ("a", "b")


def test_types_override_the_inferred_role():
    assert infer(["007", "010"], types={"x": "number"})[1].tolist() == [7, 10]
    assert infer(["2", "1", "2"], types={"x": "category"})[0].levels == ("2", "1")
    assert infer(["20240131"], types={"x": "date"})[1].tolist() == days("2024-01-31")
    assert infer(["24-01-31"], types={"x": "date_ymd"})[1].tolist() == days("2024-01-31")
    with pytest.raises(DataError, match="Did you mean 'category'"):
        infer(["a"], types={"x": "categorical"})


def test_spellings_are_one_level_unless_both_are_common():
    column, _, told = infer(["Paris"] * 20 + ["paris ", " Paris", "Rome"])
    assert column.levels == ("Paris", "Rome")
    assert "'paris' as 'Paris'" in told
    assert infer(["AA"] * 20 + ["Aa"] * 10 + ["aa"] * 5)[0].levels == ("AA", "Aa", "aa")


def test_none_is_a_level_and_so_is_na_among_codes():
    assert infer(["None", "Brick", "NA", "?"])[0].levels == ("Brick", "None")
    assert infer(["EU", "NA", "US"])[0].levels == ("EU", "NA", "US")


@pytest.mark.parametrize(("codes", "kinds", "role"), [(4, 50, "text"), (40, 10**6, "text"), (4, 10**6, "id")])
def test_lists_of_codes_are_text(codes, kinds, role):
    baskets = np.random.default_rng(0).integers(kinds, size=(200, codes))
    frame = pd.DataFrame({"x": 1, "basket": [" ".join(f"S{code}" for code in row) for row in baskets]})
    assert Schema.infer(frame)["basket"].role == role
