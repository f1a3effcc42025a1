"""A Markdown page: its SQL examples, its links and its anchors."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

PROJECT = Path(__file__).resolve().parents[2]


@dataclass
class Example:
    line: int
    sql: str
    result: str | None


class Page:
    def __init__(self, path):
        self.path = path
        self.name = str(path.relative_to(PROJECT))
        self.blocks = MarkdownIt("commonmark").enable("table").parse(path.read_text())

    @cached_property
    def examples(self):
        """The blocks marked sql. One marked text that follows at once is the result."""
        def is_marked(block, language):
            return block is not None and block.type == "fence" and block.info.lower().split()[:1] == [language]

        return [Example(block.map[0] + 1, block.content, after.content if is_marked(after, "text") else None)
                for block, after in zip(self.blocks, [*self.blocks[1:], None]) if is_marked(block, "sql")]

    @cached_property
    def spans(self):
        return [span for block in self.blocks for span in block.children or ()]

    @cached_property
    def links(self):
        """With the sources of images."""
        return [target for span in self.spans if (target := span.attrs.get("href") or span.attrs.get("src"))]

    @cached_property
    def anchors(self):
        """As GitHub makes them of headings."""
        titles = ["".join(span.content for span in text.children)
                  for start, text in zip(self.blocks, self.blocks[1:]) if start.type == "heading_open"]
        names = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
        return {f"{name}-{earlier}" if (earlier := names[:n].count(name)) else name for n, name in enumerate(names)}

    @cached_property
    def words_in_code(self):
        code = [piece.content for piece in self.blocks + self.spans if piece.type in ("fence", "code_inline")]
        return set(re.findall(r"\w+", " ".join(code).lower()))


def pages(*patterns):
    return [Page(path) for pattern in patterns for path in sorted(PROJECT.glob(pattern))]
