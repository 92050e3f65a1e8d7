"""Write docs/config.md from the comments in conf/: `python -m tests.docs.config_page`."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.docs.pages import ROOT

CONF, PAGE = ROOT / "conf", ROOT / "docs/config.md"
_INTRODUCTION = """\
# Settings

Set a key on the command line (`budget.seconds=300`) or in an [experiment file](usage.md#experiment-files).
Choose a group's option by name (`ensemble=stack`). `autoens --cfg job` shows the values that a run would use.

This page is [generated](../CONTRIBUTING.md#docs) from the comments in [`conf/`](../conf).
"""
_NOTES = {
    "learners": "[Learners](learners.md) lists the kinds, and [Ensembles](ensembles.md#writing-a-learner) "
    "the keys of an entry.\nEach kind's defaults and search space are in "
    "[`conf/learners/kind/`](../conf/learners/kind).",
    "experiment": "Each is a short file to copy. It sets keys of any group.",
    "preset": "Each sets the budget, and the keys that suit it.",
}
_ONLY_CHOOSE = ("experiment", "preset", "learners")  # their options have no keys of their own
_NOT_SETTINGS = ("defaults", "hydra", "kind")
_RUN_FOLDERS = {"run": "the run's folder", "sweep": "a sweep's folder, which holds one for each job"}


class Key(NamedTuple):
    name: str
    default: str
    meaning: str


class File:
    """A YAML file, with the comments that a parser drops."""

    def __init__(self, path: Path) -> None:
        text = path.read_text(encoding="utf-8")
        self.path, self.content = path, yaml.safe_load(text)
        self._text, self._lines, self._root = text, text.splitlines(), yaml.compose(text)

    @property
    def heading(self) -> str:
        """Its opening comment, less Hydra's own line."""
        lines = itertools.takewhile(_is_comment, self._lines)
        return _join(line for line in lines if "@package" not in line)

    @property
    def amends_another(self) -> bool:
        return "defaults" in self.content

    def keys(self, prefix: str = "", node: yaml.MappingNode | None = None) -> Iterator[Key]:
        """A mapping with a comment of its own, such as `baseline`, is one key."""
        for key, value in (node or self._root).value:
            if key.value in _NOT_SETTINGS:
                continue
            meaning, name = self._comment(key, value), prefix + key.value
            if not isinstance(value, yaml.MappingNode) or value.flow_style:
                yield Key(name, self._text[value.start_mark.index : value.end_mark.index], meaning)
            elif meaning:
                whole = yaml.safe_load(yaml.serialize(value))
                yield Key(
                    name, yaml.dump(whole, default_flow_style=True, sort_keys=False, width=999), meaning
                )
            else:
                yield from self.keys(f"{name}.", value)

    def _comment(self, key: yaml.Node, value: yaml.Node) -> str:
        """The one after the value, and the indented lines that continue it; else the one above the key."""
        number, column = key.start_mark.line, key.start_mark.column
        if value.end_mark.line == number and (after := self._lines[number][value.end_mark.column :].strip()):
            sequel = itertools.takewhile(_is_comment, self._lines[number + 1 :])
            sentences = [_join([after]), _join(line for line in sequel if line.index("#") > column)]
            return ". ".join(filter(None, sentences))
        above = [*itertools.takewhile(_is_comment, reversed(self._lines[:number]))]
        is_heading = len(above) == number
        return "" if is_heading else _join(line for line in reversed(above) if line.index("#") == column)


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _join(comments) -> str:
    return " ".join(line.strip().removeprefix("#").strip() for line in comments).strip()


def groups() -> dict[str, list[File]]:
    """In the order of config.yaml, each with its options, the default first."""
    chosen = {
        group: option
        for entry in File(CONF / "config.yaml").content["defaults"]
        if isinstance(entry, dict)
        for group, option in entry.items()
    }
    folders = [folder for group in chosen if (folder := CONF / group).is_dir()]
    folders += sorted({folder for folder in CONF.iterdir() if folder.is_dir()} - {*folders})
    return {
        folder.name: [
            File(path)
            for path in sorted(
                folder.glob("*.yaml"), key=lambda path: (path.stem != chosen.get(folder.name), path)
            )
        ]
        for folder in folders
    }


def _owners(group: str, options: list[File]) -> list[File]:
    """The options that bring keys of their own."""
    return [] if group in _ONLY_CHOOSE else [option for option in options if not option.amends_another]


def keys() -> list[Key]:
    found = [*File(CONF / "config.yaml").keys()]
    for group, options in groups().items():
        found += [key for option in _owners(group, options) for key in option.keys(f"{group}.")]
    return found


def _table(header: str, rows) -> str:
    lines = [header.split(", "), *([cell.replace("|", r"\|") for cell in row] for row in rows)]
    shown = [f"| {' | '.join(cells)} |" for cells in lines]
    return "\n".join([shown[0], "|" + "---|" * len(lines[0]), *shown[1:]]) + "\n"


def _key_table(found) -> str:
    rows = [(f"`{key.name}`", f"`{key.default.strip()}`", key.meaning.removesuffix(".")) for key in found]
    return _table("key, default, meaning", rows)


def _group(group: str, options: list[File]) -> Iterator[str]:
    yield f"## {group}\n"
    if group in _NOTES:
        yield _NOTES[group] + "\n"
    defaults = File(CONF / "config.yaml").content["defaults"]
    if len(options) > 1:
        rows = [
            (
                f"[`{each.path.stem}`]({os.path.relpath(each.path, PAGE.parent)})"
                + " (default)" * ({group: each.path.stem} in defaults),
                each.heading,
            )
            for each in options
        ]
        yield _table(f"`{group}=`, what it is", rows)
    elif options[0].heading:
        yield options[0].heading + "\n"
    owners = _owners(group, options)
    for option in owners:
        if found := [*option.keys(f"{group}.")]:
            yield from [f"With `{group}={option.path.stem}`:\n"] * (len(owners) > 1)
            yield _key_table(found)


def render() -> str:
    primary = File(CONF / "config.yaml")
    folders = [
        Key(f"hydra.{mode}.dir", primary.content["hydra"][mode]["dir"], meaning)
        for mode, meaning in _RUN_FOLDERS.items()
    ]
    parts = [_INTRODUCTION, "## The run\n", _key_table([*primary.keys(), *folders])]
    return "\n".join([*parts, *(part for each in groups().items() for part in _group(*each))])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
