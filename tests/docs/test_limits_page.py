"""docs/limits.md gives the limits that the reader enforces."""

from autoens.data.limits import LIMITS
from tests.docs.pages import ROOT


def test_each_limit_on_a_table_is_listed():
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    rows = [f"| {unit.capitalize()} | {most:,} |" for unit, most in LIMITS.items() if unit != "bytes"]
    assert [row for row in [*rows, f"| {LIMITS['bytes'] // 2**30} GiB |"] if row not in page] == []
