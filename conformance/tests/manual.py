"""Finds the project's Markdown pages and parses them, for test_docs.py and test_manual.py."""
import os
import pathlib
import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from lab import ROOT

PARSER = MarkdownIt("commonmark").enable("table")
GENERATED_AT_TOP = {"build", "out", ".git"}
CACHES = {"__pycache__", ".mypy_cache", ".pytest_cache"}


@dataclass(frozen=True)
class Block:
    """A fenced block of code."""
    line: int  # The line of the page on which the block's text starts.
    language: str
    text: str
    mark: str  # The text of the HTML comment just before the block, if there is one.


def source_files():
    """Lists the files of the tree, relative to its root. A source archive has no git to ask."""
    found = []
    for parent, folders, names in os.walk(ROOT):
        folder = pathlib.Path(parent).relative_to(ROOT)
        left_out = CACHES if folder.parts else CACHES | GENERATED_AT_TOP
        folders[:] = set(folders) - left_out
        found += [folder / name for name in set(names) - left_out]
    return sorted(found)


FILES = source_files()
PAGES = [str(path) for path in FILES if path.suffix == ".md"]


def parse(page):
    return PARSER.parse((ROOT / page).read_text())


def code_blocks(page):
    found = []
    mark = ""
    for token in parse(page):
        if token.type == "fence":
            found.append(Block(token.map[0] + 2, token.info.strip(), token.content, mark))
        elif token.type == "code_block":
            found.append(Block(token.map[0] + 1, "", token.content, mark))
        comment = token.type == "html_block" and re.fullmatch(r"\s*<!-- (.*) -->\s*", token.content)
        mark = comment[1] if comment else ""
    return found


def spans(page, *kinds):
    """Lists the inline elements of these kinds, such as links."""
    return [span for token in parse(page) for span in token.children or [] if span.type in kinds]


def anchors(page):
    """Gives the anchors that GitHub makes of the page's headings."""
    tokens = parse(page)
    found = set()
    for opening, heading in zip(tokens, tokens[1:]):
        if opening.type == "heading_open":
            title = "".join(span.content for span in heading.children)
            anchor = name = re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            repeats = 0
            while anchor in found:
                repeats += 1
                anchor = f"{name}-{repeats}"
            found.add(anchor)
    return found
