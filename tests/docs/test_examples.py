"""Every example of the manual works."""

from contextlib import chdir
from unittest import mock

import pytest

from autoens.automl import estimators
from autoens.config.parse import compose
from autoens.learners import LEARNERS
from autoens.storing import Stored
from tests.docs.pages import PAGES
from tests.docs.reader import TINY, Reader, train_earlier_run


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("earlier")):
        train_earlier_run()
    return folder


@pytest.fixture
def reader(earlier, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(estimators, "compose", lambda given, folder: compose([*given, *TINY], folder))
    with mock.patch.dict(LEARNERS), mock.patch.dict(Stored.types):  # to which an example may add
        yield Reader(earlier, monkeypatch)


@pytest.mark.parametrize("page", [page for page in PAGES if any(page.blocks())], ids=str)
def test_a_page_can_be_followed_from_the_top(page, reader):
    for block in page.blocks():
        print(f"Following {block.place}")  # shown if it fails
        reader.follow(block)
