"""docs/config.md has every setting, and nothing else."""

from dataclasses import fields, is_dataclass
from typing import get_args, get_type_hints

from autoens.config.settings import Settings
from tests.docs.config_page import PAGE, groups, keys, render

LEARNERS = {"learners", "baseline"}  # whose entries have a grammar, and a page, of their own


def dataclasses_in(hint):
    return (
        [hint] if is_dataclass(hint) else [each for part in get_args(hint) for each in dataclasses_in(part)]
    )


def test_the_page_is_current():
    current = PAGE.read_text(encoding="utf-8") == render()
    assert current, "conf/ has changed. Run: python -m tests.docs.config_page"


def test_the_keys_are_those_of_the_settings():
    settings = {"baseline"}
    for name, hint in get_type_hints(Settings).items():
        if name not in LEARNERS:
            inner = {f"{name}.{field.name}" for part in dataclasses_in(hint) for field in fields(part)}
            settings |= (inner or {name}) - {f"{name}.kind"}  # a group's option is its kind
    assert {key.name for key in keys()} == settings


def test_every_key_and_option_has_a_comment():
    options = [option for each in groups().values() if len(each) > 1 for option in each]
    assert [key.name for key in keys() if not key.meaning] == []
    assert [str(option.path) for option in options if not option.heading] == []
