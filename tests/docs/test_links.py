"""Links within the manual lead somewhere, and every page can be found."""

from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, ROOT, Page


def relative_links(page):
    for link in map(urlsplit, page.links()):
        if not link.scheme:
            target = (page.path.parent / unquote(link.path)).resolve() if link.path else page.path
            yield target, unquote(link.fragment)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_and_anchors_resolve(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in relative_links(page)
        if not target.exists() or (anchor and anchor not in Page(target).anchors())
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {target for target, _ in relative_links(Page(ROOT / "README.md"))}
    assert [str(page) for page in PAGES if page.path not in {*linked, ROOT / "README.md"}] == []
