"""Times the plots of a million packets: writing them, opening them in Chromium, and zooming."""
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from audit import COPIES, SRDLAB, make_capture, records_of, write_copies
from browser import chromium, plots  # type: ignore

ZOOM = """const start = performance.now();
arguments[0].panels[0].zoom(arguments[1]);
return (performance.now() - start) / 1000;"""
SPANS = {"a tenth": [0, 10**9], "a millisecond": [10**7, 11 * 10**6], "everything": None}


def write_page(folder: Path) -> None:
    capture = make_capture(folder)
    with open(folder / "big.pcap", "wb") as big:
        write_copies(capture, COPIES, big)
    seconds, kib = subprocess.run(
        ["/usr/bin/time", "-f", "%e %M", SRDLAB, "audit", folder / "big.pcap", "--out", folder],
        check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE).stderr.split()
    size = (folder / "index.html").stat().st_size
    print(f"{COPIES * len(records_of(capture)):,} packets: audit --out takes {float(seconds)} s and"
          f" {int(kib) >> 10} MiB, and the page has {size:,} bytes")


def main() -> int:
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        write_page(Path(name))
        start = time.perf_counter()
        browser.get(Path(name, "index.html").as_uri())
        box = plots(browser)
        print(f"Opening it: {time.perf_counter() - start:.2f} s")
        for label, span in SPANS.items():
            print(f"Zooming to {label}: {browser.execute_script(ZOOM, box, span):.2f} s")
    return 0


if __name__ == "__main__":
    sys.exit(main())
