"""Checks the links, paths and examples of every Markdown page, and how ./dev gets packages."""
import json
import pathlib
import re
import subprocess
import urllib.parse

import pytest

import manual
from lab import REFERENCE, ROOT, blocks, srdlab

pytestmark = pytest.mark.once

FOLDERS = {folder for path in manual.FILES for folder in path.parents}
PATHS = FOLDERS | set(manual.FILES)
TOP_FOLDERS = {folder.name for folder in FOLDERS if len(folder.parts) == 1}
SECOND_LEVEL_FOLDERS = {folder.name for folder in FOLDERS if len(folder.parts) == 2}
SOURCE_SUFFIXES = {".c", ".h", ".py", ".sh", ".md", ".toml", ".pml", ".cmake", ".sbatch"}
# The reader's own files have names that start with "my" or "mine". The header is AWS's.
NOT_OF_THE_TREE = re.compile(r"(my|mine)\b.*|efa_io_defs\.h")


def test_the_conversation_is_a_real_one():
    lines = blocks("spec/adapter.md", "jsonl")[0].splitlines()
    replies = subprocess.run(REFERENCE, input="".join(line[2:] + "\n" for line in lines[::2]),
                             capture_output=True, text=True, check=True).stdout.splitlines()
    assert [json.loads(line) for line in replies] == [json.loads(line[2:]) for line in lines[1::2]]


def test_the_scenarios_in_the_manual_pass(tmp_path):
    examples = [block for page in manual.PAGES for block in blocks(page, "srd")
                if not block.startswith("profile roce")]  # test_roce.py runs those
    for number, example in enumerate(examples):
        (tmp_path / f"{number}.srd").write_text(example)
    assert f": {len(examples)} pass" in srdlab("run", tmp_path, status=0)


@pytest.mark.parametrize("page", manual.PAGES)
def test_a_page_has_a_heading_and_text(page):
    kinds = {token.type for token in manual.parse(page)}
    assert {"heading_open", "paragraph_open"} <= kinds


def is_broken(link, page):
    url = urllib.parse.urlsplit(link)
    if url.scheme:
        # The tests use no network, so only the form of an outside link is checked.
        return url.scheme not in ("http", "https") or not url.hostname
    source = ROOT / page
    target = (source.parent / urllib.parse.unquote(url.path)).resolve() if url.path else source
    if not link or not target.is_relative_to(ROOT) or target.relative_to(ROOT) not in PATHS:
        return True
    return bool(url.fragment) and (target.suffix != ".md"
                                   or url.fragment not in manual.anchors(target))


@pytest.mark.parametrize("page", manual.PAGES)
def test_links_images_and_anchors_lead_somewhere(page):
    links = [span.attrGet("href" if span.type == "link_open" else "src")
             for span in manual.spans(page, "link_open", "image")]
    assert [link for link in links if is_broken(link, page)] == []


def is_missing(word):
    """Tells whether the word looks like a path of the tree, and the tree has no such path."""
    if not re.fullmatch(r"\.?\w[\w.*/-]*", word) or NOT_OF_THE_TREE.fullmatch(word):
        return False
    path = pathlib.PurePath(word)
    if "/" in word and path.parts[0] in TOP_FOLDERS:
        return not any(ROOT.glob(word))
    # A page may leave out the start of a path, as in `packet.c` or `runner/scenario/`.
    is_folder = word.endswith("/") and path.parts[0] in SECOND_LEVEL_FOLDERS
    if is_folder or path.suffix in SOURCE_SUFFIXES:
        return not any(known.match(word) for known in PATHS)
    return False


@pytest.mark.parametrize("page", manual.PAGES)
def test_the_paths_that_a_page_names_exist(page):
    words = [word.strip("<>").removeprefix("./") for span in manual.spans(page, "code_inline")
             for word in span.content.split()]
    assert [word for word in words if is_missing(word)] == []


def test_the_search_finds_pages_at_every_depth():
    assert {"README.md", "docs/install.md", "spec/model/README.md",
            "conformance/adapters/template/README.md"} <= set(manual.PAGES)
