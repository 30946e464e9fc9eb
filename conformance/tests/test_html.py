"""index.html as a browser builds it."""
import base64
import html
import os
import re
import shutil
import subprocess

import pytest

from lab import altered, srdlab

pytestmark = pytest.mark.once
HOSTILE = "</title><script>document.title='owned'</script><img src=x>"


def rendered(page, profile):
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    return subprocess.run(
        [shutil.which("chromium"), "--headless", "--disable-gpu", "--no-first-run", *sandbox,
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--disable-quic", f"--user-data-dir={profile}", "--dump-dom", page.as_uri()],
        capture_output=True, text=True, check=True, timeout=120).stdout


def test_the_page_stands_alone_and_keeps_an_iuts_text_as_text(tmp_path):
    iut = altered(f"reply['name'] = {HOSTILE!r}\n"
                  "if op == 'packet' and request['data'].count('68656c6c6f'):\n"
                  "    events[0]['data'] += '00'")
    out = tmp_path / "out"
    srdlab("run", "--iut", iut, "--filter", "receive/deliver", "--filter", "traces/stall",
           "--out", out, status=1)
    page = rendered(shutil.copy(out / "index.html", tmp_path / "alone.html"), tmp_path / "profile")
    assert "<script" not in page and "<img" not in page
    assert f"<h1>{html.escape(HOSTILE, quote=False)}</h1>" in page
    assert re.search(r'<tr id="SRD-PKT-1">.*?class="fail"', page)
    assert re.search(r'<tr id="SRD-RDMA-2">.*?class="untested"', page)
    assert re.findall(r'<g class="marked"><title>(#\d+ \w+)', page) == ["#4 malformed"]
    assert page.count("<polyline") == 1 and page.count("<rect") == 8
    capture = re.search(r'href="data:[^,]*,([^"]*)"', page)[1]
    assert base64.b64decode(capture) == (out / "receive/deliver.pcap").read_bytes()
