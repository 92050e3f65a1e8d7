"""The levels of a category: which spellings are one level, and which level a new cell is."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from math import isnan, nan

import numpy as np

from autoens.data.cells import Cells
from autoens.data.spellings import BLANK_LEVELS, read_boolean, read_date, read_number
from autoens.data.text import normalised
from autoens.data.wording import listing

# A second spelling is a level of its own from this many rows and this share of the first one's rows.
COMMON_ROWS, COMMON_SHARE = 5, 0.2


def spell(value: object) -> str:
    """A cell as a level's name. 3 and 3.0 are the same level."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def are_booleans(texts: Iterable[object]) -> bool:
    """Whether all are ways to say yes or no. Letters must make a pair: F may be a sex, and N north."""
    folded = set()
    for text in map(normalised, texts):
        if isnan(read_boolean(text)):
            return False
        folded.add(text)
    letters = {text for text in folded if len(text) == 1 and text.isalpha()}
    paired = letters <= {"y", "n"} or letters <= {"t", "f"}
    return paired and (len(letters) != 1 or len(folded) > 1)


def _blank_spellings(texts: Collection[str]) -> set[str]:
    """Of a column's distinct texts. Among codes such as EU and US, NA is North America or Namibia."""
    blanks = {text for text in texts if normalised(text) in BLANK_LEVELS}
    codes = (len(text) == 2 and text.isalpha() and text.isupper() for text in texts)
    return blanks - {"NA"} if "NA" in blanks and sum(codes) > max(1, len(texts) / 2) else blanks


def find_levels(cells: Cells, is_missing: Callable[[object], bool]) -> tuple[tuple[str, ...], str]:
    """The levels, commonest first, and a phrase that tells of the spellings merged, if any were."""
    counts: Counter[str] = Counter()
    for value, count in zip(cells.values, cells.counts, strict=True):
        if not is_missing(value):
            counts[spell(value)] += count
    blanks = _blank_spellings(counts)
    texts = [text for text in counts if text not in blanks]
    key = read_boolean if are_booleans(texts) else _key
    spellings = defaultdict(list)
    for text in sorted(texts, key=lambda text: (-counts[text], text)):
        spellings[key(text)].append(text)
    levels, merged = Counter[str](), []
    for first, *others in spellings.values():
        levels[first] = counts[first]
        for other in others:
            common = counts[other] >= max(COMMON_ROWS, COMMON_SHARE * counts[first])
            if common and isnan(read_boolean(other)):  # Yes and yes never mean two things.
                levels[other] = counts[other]
            else:
                levels[first] += counts[other]
                merged.append(f"{listing([other])} as {listing([first])}")
    more = f" and {len(merged) - 3:,} more" if len(merged) > 3 else ""
    return tuple(sorted(levels, key=lambda text: (-levels[text], text))), ", ".join(merged[:3]) + more


class LevelIndex:
    """Finds a cell's level by its spelling, then whatever its case, then by the value that it spells."""

    def __init__(self, levels: Sequence[str]) -> None:
        self.exact = {level: code for code, level in enumerate(levels)}
        self._meaning = read_boolean if are_booleans(levels) else _number_or_date

    @cached_property
    def _folded(self) -> dict[str, int]:
        return {_key(level): code for level, code in reversed(self.exact.items())}

    @cached_property
    def _meant(self) -> dict[float, float]:
        meant: dict[float, float] = {}
        for level, code in self.exact.items():
            if not isnan(value := self._meaning(level)):
                meant[value] = nan if value in meant else code
        return meant

    def codes(self, values: Iterable[object]) -> np.ndarray:
        """NaN for a value of no known level."""
        return np.array([self._code(spell(value)) for value in values], dtype=float)

    def _code(self, text: str) -> float:
        if text in self.exact:
            return self.exact[text]
        if (key := _key(text)) in self._folded:
            return self._folded[key]
        return self._meant.get(self._meaning(text), nan) if self._meant else nan


def _key(text: str) -> str:
    return normalised(text).removesuffix(".")


def _number_or_date(text: str) -> float:
    """One value for 007, 7 and 7.0, and one for a date however it is spelled."""
    if sum(map(str.isdigit, text)) <= 15:  # Longer codes would collide as floats.
        for value in read_number(text), read_number(text, "comma"):
            if not isnan(value):
                return value
    day = read_date(text)
    return day if day == read_date(text, "mdy") else nan
