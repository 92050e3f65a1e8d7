"""The benchmarks that the manual names in its running text can be started as it says."""

import re
import shlex

import pytest

from tests.docs.checking import check_command
from tests.docs.pages import PAGES

COMMANDS = {span for page in PAGES for span in page.code_spans() if re.match(r"python (-m )?\w+[./]", span)}


@pytest.mark.parametrize("command", sorted(COMMANDS))
def test_a_script_takes_its_arguments(command):
    check_command(["1" if word == "N" else word for word in shlex.split(command)])
