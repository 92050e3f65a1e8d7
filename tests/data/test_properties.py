"""The reader's promises, on generated tables."""

import csv
import io
from contextlib import suppress
from datetime import date

import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from autoens.data import Schema, read_raw
from autoens.data.column import BULK, Column
from autoens.errors import DataError

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)

AWKWARD = [
    *(
        "1",
        "007",
        "950",
        "1.5",
        "1,5",
        "1.000",
        "1.250",
        "1,250",
        "1.234,5",
        "$3",
        "5%",
        "inf",
        "1e400",
        "0x1F",
    ),
    *("01/02/2024", "13/02/2024", "02/13/24", "2024-01-05", "12:30", "yes", "No", "a", "A ", "NA", "-", None),
]
awkward_cells = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=4).flatmap(
    lambda kinds: st.lists(st.sampled_from(kinds), min_size=1, max_size=6)
)
records = st.tuples(
    st.integers(-(10**9), 10**9),
    st.dates(date(1950, 1, 1), date(2040, 1, 1)),
    st.text("abé ,;|\"'\n", max_size=6).map("x{}x".format),
)


@seeded
@given(
    rows=st.lists(records, min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ","), ("", ",")]),
    date_format=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%b %d, %Y"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Monthly report\r\n\r\n"]),
)
def test_any_locale_gives_the_values_that_were_written(
    saved, rows, separator, marks, date_format, encoding, title
):
    rows = [*rows, (123456, date(2024, 1, 31), "plain")]  # One row proves the order of day and month.
    buffer, local = io.StringIO(), str.maketrans(dict(zip(",.", marks, strict=True)))
    writer = csv.writer(buffer, delimiter=separator)
    writer.writerow(["amount", "day", "note"])
    for cents, day, note in rows:
        writer.writerow([f"{cents / 100:,.2f}".translate(local), day.strftime(date_format), note])

    frame = read_raw(saved((title + buffer.getvalue()).encode(encoding))).frame
    expected = [[cents / 100, (day - date(1970, 1, 1)).days] for cents, day, _ in rows]
    assert Schema.infer(frame).encode(frame).matrix.values[:, :2].tolist() == expected
    assert frame["note"].tolist() == [note for *_, note in rows]


@seeded
@given(train=awkward_cells, new=awkward_cells)
def test_a_row_that_is_scored_alone_and_in_a_batch_gets_the_same_value(train, new):
    batch = pd.DataFrame({"x": train + new}, dtype="str")
    with suppress(DataError):
        schema = Schema.infer(batch[: len(train)])
        together = schema.encode(batch).matrix.values
        for row in range(len(batch)):
            with suppress(DataError):
                assert_array_equal(schema.encode(batch.iloc[[row]]).matrix.values[0], together[row])


@seeded
@given(cells=awkward_cells)
def test_row_order_does_not_change_what_a_column_means(cells):
    def encoded(frame):
        try:
            schema = Schema.infer(frame)
        except DataError:
            return None
        return schema.encode(frame.sort_index()).matrix.values  # What was fitted can always be encoded.

    frame = pd.DataFrame({"x": cells}, dtype="str")
    assert_array_equal(encoded(frame), encoded(frame[::-1]))


@seeded
@given(
    numbers=st.lists(st.from_regex(r"[-$]{0,2}[0-9]{0,4}([.,][0-9]{1,3}){0,3}", fullmatch=True), max_size=5),
    dates=st.lists(
        st.from_regex(r"[0-3]?[0-9][/.][01]?[0-9][/.]20[0-9]{2}( [0-2][0-9]:[0-6][0-9])?", fullmatch=True),
        max_size=5,
    ),
)
def test_many_values_are_read_as_few_are(numbers, dates):
    for column, values in (Column("x", "number"), numbers), (Column("x", "date"), dates):
        in_bulk = column.readings([*values, *[None] * (BULK + 1)])
        assert_array_equal(in_bulk[:, : len(values)], column.readings(values))


@seeded
@given(st.text('ab1.,;"\n\r\t -', max_size=60))
def test_any_text_gives_a_table_or_one_line(read, content):
    try:
        assert len(read(content)[0])
    except DataError as error:
        assert len(str(error).splitlines()) == 1
