"""The examples in the spec and the manual are true, and so is what ./dev says."""
import json
import re
import subprocess

import pytest

from lab import REFERENCE, ROOT, blocks, srdlab

pytestmark = pytest.mark.once


def test_the_conversation_is_a_real_one():
    lines = blocks("spec/adapter.md", "jsonl")[0].splitlines()
    replies = subprocess.run(REFERENCE, input="".join(line[2:] + "\n" for line in lines[::2]),
                             capture_output=True, text=True, check=True).stdout.splitlines()
    assert [json.loads(line) for line in replies] == [json.loads(line[2:]) for line in lines[1::2]]


def test_the_scenarios_in_the_manual_pass(tmp_path):
    examples = [block for page in ("README.md", "docs/scenarios.md", "docs/networks.md")
                for block in blocks(page, "srd")]
    for number, example in enumerate(examples):
        (tmp_path / f"{number}.srd").write_text(example)
    assert f": {len(examples)} pass" in srdlab("run", tmp_path, status=0)


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)}


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *(page for folder in ("spec", "docs", "ref", "captures")
                                   for page in (ROOT / folder).glob("*.md"))]
    links = [(page.parent / (path or page.name), anchor) for page in pages
             for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())]
    assert links and [(path, anchor) for path, anchor in links
                      if not path.exists() or anchor and anchor not in anchors(path)] == []


def need(*packages, script=""):
    return subprocess.run(["bash", "-c", f'source tools/packages.sh; {script} need "$@"', "-",
                           *packages], cwd=ROOT, capture_output=True, text=True, check=True)


def test_dev_lists_the_packages_on_another_distribution():
    assert "cmake libisal-dev" in need("cmake", "libisal-dev",
                                       script="is_debian() { false; };").stderr


def test_dev_installs_only_what_is_missing_and_says_so():
    script = """is_debian() { true; }; id() { echo 1000; }; sudo() { echo "sudo $*" >&2; };
                dpkg-query() { echo 'installed here, alias (= 1),'
                               echo 'config-files gone, ,'; };"""
    assert need("here", "alias", script=script).stderr == ""
    done = need("here", "gone", "her", script=script)
    assert done.stdout == "Installing with apt-get: gone her\n"
    assert done.stderr.endswith("--no-install-recommends gone her\n")
