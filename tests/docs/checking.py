"""Commands that a test cannot run, as they install, serve, or need outside data. Each is checked instead."""

import argparse
import os
import re
import runpy
import sys
import tomllib
from importlib import import_module
from pathlib import Path
from unittest import mock

import click
import pytest

from tests.docs.pages import ROOT

_SETTING_UP = {"source", "export", "cd", "git"}
_CLICK_PROGRAMS = {"mlflow": ("mlflow.cli", "cli"), "dask": ("distributed.cli.dask_{command}", "main")}
_TESTED_ELSEWHERE = {"curl": ("tests/test_serving.py", "test_a_request_is_answered_as_the_command_would")}


def check_command(words):
    match [Path(words[0]).name, *words[1:]]:
        case ["python", "-m", "pip", "install", *wanted] | ["pip", "install", *wanted]:
            _check_extras(" ".join(wanted))
        case ["python" | "python3", "-m", "venv", _]:
            pass
        case ["python", "-m", module, *arguments]:
            _check_script(ROOT / f"{module.replace('.', '/')}.py", arguments)
        case ["python", script, *arguments]:
            _check_script(ROOT / script, arguments)
        case ["make", target, *_]:
            assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
        case ["pytest", *arguments]:
            assert all((ROOT / word).exists() for word in arguments if word.startswith("tests"))
        case [program, command, *arguments] if program in _CLICK_PROGRAMS:
            _check_click(program, command, arguments)
        case [program, *_] if program in _TESTED_ELSEWHERE:
            file, test = _TESTED_ELSEWHERE[program]
            assert f"def {test}(" in (ROOT / file).read_text(encoding="utf-8")
        case [program, *_] if program not in _SETTING_UP:
            pytest.fail(f"Nothing runs or checks {program!r}. Add it to tests/docs/checking.py.")


def _check_extras(wanted):
    known = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for extras in re.findall(r"(?:autoens|\.)\[(.*?)\]", wanted):
        assert set(extras.split(",")) <= known.keys()


class _Parsed(Exception):
    pass


def _parse_and_stop(name):
    parse = getattr(argparse.ArgumentParser, name)

    def stop(parser):
        raise _Parsed(parse(parser))

    return mock.patch.object(argparse.ArgumentParser, name, stop)


def _check_script(file, arguments):
    """Its imports work and its arguments parse. It is stopped there."""
    source = file.read_text(encoding="utf-8")
    as_if_started = mock.patch.multiple(sys, argv=[str(file), *arguments], path=[str(ROOT), *sys.path])
    with mock.patch.dict(os.environ), as_if_started:
        if "argparse" in source or (arguments and "sys.argv" not in source):
            with (
                _parse_and_stop("parse_args"),
                _parse_and_stop("parse_intermixed_args"),
                pytest.raises(_Parsed),
            ):
                runpy.run_path(str(file), run_name="__main__")
        else:  # there is no parser to stop at
            runpy.run_path(str(file))


def _check_click(program, command, arguments):
    module, name = _CLICK_PROGRAMS[program]
    found, arguments = getattr(import_module(module.format(command=command)), name), [*arguments]
    if isinstance(found, click.Group):
        arguments.insert(0, command)
    while isinstance(found, click.Group):
        found = found.get_command(click.Context(found), arguments.pop(0))
    found.make_parser(click.Context(found)).parse_args(arguments)
