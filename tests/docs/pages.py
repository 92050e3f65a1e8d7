"""The pages of the manual, and what is on them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).parents[2]


class Block(NamedTuple):
    language: str
    text: str
    place: str  # page:line
    lead_in: str  # the paragraph before it


@dataclass(frozen=True)
class Page:
    path: Path

    def __str__(self) -> str:
        return str(self.path.relative_to(ROOT))

    @cached_property
    def _tokens(self) -> list[Token]:
        return MarkdownIt().enable("table").parse(self.path.read_text(encoding="utf-8"))

    def blocks(self) -> Iterator[Block]:
        lead_in = ""
        for token in self._tokens:
            if token.type == "inline":
                lead_in = token.content
            elif token.type == "fence":
                yield Block(token.info, token.content, f"{self}:{token.map[0] + 1}", lead_in)

    def code_spans(self) -> list[str]:
        return [span.content for span in self._spans("code_inline")]

    def links(self) -> list[str]:
        return [span.attrGet("href") or span.attrGet("src") for span in self._spans("link_open", "image")]

    def anchors(self) -> set[str]:
        """As GitHub spells them."""
        starts = [at for at, token in enumerate(self._tokens) if token.type == "heading_open"]
        titles = ("".join(span.content for span in self._tokens[at + 1].children) for at in starts)
        return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}

    def _spans(self, *types: str) -> list[Token]:
        return [span for token in self._tokens for span in token.children or () if span.type in types]


PAGES = [Page(path) for pattern in ("*.md", "docs/**/*.md") for path in sorted(ROOT.glob(pattern))]
