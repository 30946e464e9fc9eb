"""The pages, in a real browser."""
import base64
import json
import re
import shutil

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.ui import Select

from browser import chromium, find, plots, wait
from lab import BUILD, CAPTURES, altered, audit, naive, report, srdlab

pytestmark = pytest.mark.once
HOSTILE = "</title></script>\"><script>document.title='owned'</script><img src=x>"
LOSSY = """title One of four routes is lossy
hosts a b
paths 4
netem delay 200us
netem forward path 1 delay 200us loss 20%
netem downlink b rate 200mbit limit 100
stream count={count} size=1000 depth=64
expect drained
"""


@pytest.fixture(scope="module")
def driver():
    with chromium() as one:
        yield one


@pytest.fixture
def browser(driver):
    yield driver
    assert [entry for entry in driver.get_log("browser") if entry["level"] == "SEVERE"] == []


def open_alone(browser, folder):
    (folder / "alone").mkdir()
    shutil.copy(folder / "index.html", folder / "alone")
    browser.get((folder / "alone/index.html").as_uri())


def run_lossy(folder, count=1500, last="", status=0):
    (folder / "lossy.srd").write_text(LOSSY.format(count=count) + last)
    srdlab("run", folder / "lossy.srd", "--keep", "--out", folder / "run", status=status,
           env={"SRDLAB_EVENT_LOG": str(folder / "events")})
    return folder / "run"


@pytest.fixture(scope="module")
def lossy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lossy")
    srdlab("audit", run_lossy(folder) / "lossy.pcap", "--out", folder, "--event-log",
           folder / "events/lossy-192.0.2.1-7373.jsonl", status=0)
    return folder


def series(browser, figure):
    """The points of each series that dygraphs has drawn, by the figure's legend."""
    rows = browser.execute_script("return arguments[0].dygraph.rawData_", find(figure, ".graph")[0])
    keys = find(figure, "figcaption span")
    names = [key.get_attribute("textContent")[2:] for key in keys] or [""]
    return {name: [(row[0], row[n + 1]) for row in rows if row[n + 1] is not None]
            for n, name in enumerate(names)}


def figure_of(box, name):
    return find(box, f"figure[data-name={name}]")[0]


def shown(box):
    return [figure.get_attribute("data-name") for figure in find(box, "figure")
            if figure.is_displayed()]


def ticks(figure, axis):
    return [text for label in find(figure, f".dygraph-axis-label-{axis}")
            if (text := label.get_attribute("textContent"))]


def test_the_page_stands_alone_and_keeps_an_iuts_text_as_text(browser, tmp_path):
    iut = altered(f"reply['name'] = {HOSTILE!r}\n"
                  "if op == 'packet' and request['data'].count('68656c6c6f'):\n"
                  "    events[0]['data'] += '00'")
    srdlab("run", "--iut", iut, "--filter", "receive/deliver", "--filter", "traces/stall",
           "--out", tmp_path, status=1)
    open_alone(browser, tmp_path)
    plots(browser)
    assert len(find(browser, "script")) == 1 and not find(browser, "img")
    assert find(browser, "h1")[0].text == HOSTILE and browser.title == f"srdlab: {HOSTILE}"
    assert find(browser, "#SRD-PKT-1 td.fail") and find(browser, "#SRD-RDMA-2 td.untested")
    assert not find(browser, "[id^=SRD-TUN]")
    assert [event.text.split()[2:4] for event in find(browser, ".marked")] == [["#4", "malformed"]]
    capture = find(browser, "a[download]")[0].get_attribute("href").split(",")[1]
    assert base64.b64decode(capture) == (tmp_path / "receive/deliver.pcap").read_bytes()


def test_failures_come_first_and_every_link_within_the_page_leads_somewhere(browser, tmp_path):
    iut = altered("if op == 'packet' and request['data'].count('68656c6c6f'):\n"
                  "    events[0]['data'] += '00'", BUILD / "bin/srd-ref-iut")
    (tmp_path / "a-error.srd").write_text("wait 1ms\n")
    (tmp_path / "b-pass.srd").write_text("rule SRD-CTX-9\nopen\n")
    (tmp_path / "c-fail.srd").write_text('open\ninject send data="hello"\nwait 1ms\n')
    srdlab("run", "--iut", iut, *sorted(tmp_path.glob("*.srd")), "--out", tmp_path / "out",
           status=1)
    open_alone(browser, tmp_path / "out")
    assert [head.text for head in find(browser, "section h3")] == ["fail c-fail", "error a-error"]
    assert "b-pass" in [link.get_attribute("textContent") for link in find(browser, "#SRD-CTX-9 a")]
    assert browser.execute_script("""return [...document.querySelectorAll('a[href^="#"]')]
        .filter(link => !document.getElementById(link.hash.slice(1))).length""") == 0


def test_a_ladder_has_a_line_for_each_host_marks_drops_and_cuts_no_text(browser, tmp_path):
    (tmp_path / "three.srd").write_text(
        "hosts a b c\nnetem delay 100us\nnetem uplink b loss 100%\nnetem downlink c loss 100%\n"
        "stream on=a to=b count=2 size=900\nstream on=a to=c count=1\n"
        "wait 1ms\nexpect received\n")
    srdlab("run", tmp_path / "three.srd", "--out", tmp_path, status=1)
    open_alone(browser, tmp_path)
    events = report(tmp_path)["tests"][0]["exchange"]
    assert sorted(line.text for line in find(browser, ".lifeline b")) == ["a", "b", "c"]
    drops = {(event["way"], event["peer"]) for event in events if "dropped" in event}
    assert drops == {("in", "b"), ("out", "c")}
    assert not any(event["marked"] for event in events)
    right = browser.execute_script("return document.documentElement.clientWidth")
    for event, label in zip(events, find(browser, ".event span")):
        cause = f" dropped: {event['dropped']}" if "dropped" in event else ""
        assert label.text == event["text"].strip() + cause
        assert label.rect["x"] + label.rect["width"] < right


def test_a_wrong_count_is_shown_by_its_plot_and_blames_no_event(browser, tmp_path):
    run = run_lossy(tmp_path, count=400, last="check resent = 0\n", status=1)
    open_alone(browser, run)
    box = plots(browser)
    assert shown(box) == ["loss", "sequence"] and not find(browser, ".ladder")
    assert max(share for _, share in series(browser, figure_of(box, "loss"))["retransmitted"]) > 0
    assert not any(event["marked"] for event in report(run)["tests"][0]["exchange"])
    find(box, "summary")[0].click()
    wait(browser, lambda: "congestion window" in figure_of(box, "flight").text)


def test_a_wrong_count_in_one_context_of_many_opens_on_that_context(browser, tmp_path):
    srdlab("run", "--iut", f"{BUILD}/bin/srd-faulty-iut one-path-only",
           "--filter", "congestion/crowd-at-once", "--out", tmp_path, status=1)
    violation = report(tmp_path)["tests"][0]["violations"][0]
    open_alone(browser, tmp_path)
    box = plots(browser)
    menu = Select(find(box, "select")[0])
    assert len(menu.options) > 20
    assert menu.first_selected_option.text.startswith(f"{violation['host']} to ")
    ports = {port for _, port in series(browser, figure_of(box, "ports"))["sent"][-65:]}
    assert ports == {int(re.search(r"from port (\d+)", violation["message"])[1])}


def test_the_names_of_many_hosts_do_not_overlap_in_a_ladder(browser, tmp_path):
    senders = [f"far_sender_{n}" for n in range(12)]
    (tmp_path / "many.srd").write_text(
        f"hosts a {' '.join(senders)}\nnetem delay 100us\nnetem downlink a loss 100%\n"
        + "".join(f"stream on={name} to=a count=1\n" for name in senders)
        + "expect received on=a\n")
    srdlab("run", tmp_path / "many.srd", "--out", tmp_path, status=1)
    open_alone(browser, tmp_path)
    boxes = browser.execute_script("""return [...document.querySelectorAll(".lifeline b")]
        .map(name => name.getBoundingClientRect().toJSON())""")
    message = find(browser, "section pre")[0].rect
    assert len(boxes) == 13 and all(a["right"] < b["left"] for a, b in zip(boxes, boxes[1:]))
    assert min(box["top"] for box in boxes) >= message["y"] + message["height"]


def test_explore_calls_no_requirement_untested_when_its_seeds_passed(browser, tmp_path):
    srdlab("explore", "--seeds", "2", "--out", tmp_path, status=0)
    open_alone(browser, tmp_path)
    assert "not listed: 2." in find(browser, ".note")[0].text and not find(browser, ".untested")


def test_a_capture_without_replies_gets_no_goodput_of_zero(browser, tmp_path):
    audit(CAPTURES / "copy-one-direction.pcapng.gz", "--out", tmp_path)
    open_alone(browser, tmp_path)
    figures = find(plots(browser), "figure")
    blank = {figure.get_attribute("data-name"): figure.text for figure in figures
             if not find(figure, "canvas")}
    assert blank.keys() == {"delay", "goodput", "port-delay"}
    assert all("No outcome is known" in text for text in blank.values())


def test_a_transport_with_its_own_packets_gets_plots_of_datagrams_and_messages(browser, tmp_path):
    (tmp_path / "own.srd").write_text(
        "hosts a b\nnetem delay 200us loss 10%\nstream count=60\n"
        "expect drained\ncheck delivered = 0\n")
    srdlab("run", "--iut", naive(tmp_path), "--profile", "service", tmp_path / "own.srd",
           "--out", tmp_path, status=1)
    open_alone(browser, tmp_path)
    box = plots(browser)
    assert shown(box) == ["goodput", "sequence"] and "WR over" in figure_of(box, "sequence").text
    for summary in find(box, "summary"):
        summary.click()
    wait(browser, lambda: len(find(box, ".graph canvas")) == 2 * len(find(box, ".graph")))
    assert [caption.text for caption in find(box, "figure[data-name=goodput] figcaption")] == [
        "Goodput", "Throughput"]
    messages, datagrams = [series(browser, figure)
                           for figure in find(box, "figure[data-name=sequence]")]
    assert len(datagrams["lost"]) == report(tmp_path)["tests"][0]["traffic"]["dropped"] > 0
    assert len(messages["posted"]) == len(messages["succeeded"]) == 60


def test_the_plots_of_a_capture_agree_with_its_audit_and_have_units(browser, lossy):
    totals = json.loads((lossy / "audit.json").read_text())["totals"]
    browser.get((lossy / "index.html").as_uri())
    box = plots(browser)
    psns = series(browser, figure_of(box, "sequence"))
    assert len(psns["sent"]) == len(psns["accepted"]) == totals["psns"] == 1500
    assert len(psns["lost"]) == totals["lost"] > 0
    flight = series(browser, figure_of(box, "flight"))
    assert flight["in flight"][-1][1] == 0
    assert 10_000 < max(size for _, size in flight["in flight"]) <= 64_000
    assert len(flight["congestion window"]) > 10
    goodput = series(browser, figure_of(box, "goodput"))[""][:-1]
    mean = sum(rate for _, rate in goodput) / len(goodput)
    assert mean == pytest.approx(totals["goodput_bps"], rel=0.03)
    delays = series(browser, figure_of(box, "delay"))[""]
    assert max(delay for _, delay in delays) == totals["rtt_ns"]["most"]
    units = {"flight": "B", "delay": "s", "goodput": "b/s", "port-loss": "%", "port-delay": "s"}
    for name, unit in units.items():
        labels = ticks(figure_of(box, name), "y")
        assert len(labels) > 1 and all(one.endswith(unit) for one in labels)
    times = ticks(figure_of(box, "goodput"), "x")
    assert times and all(re.fullmatch(r"[\d.]+ [nµm]s", label) for label in times)


def test_a_note_stands_in_for_the_plots_until_they_are_drawn(browser, lossy):
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        browser.get((lossy / "index.html").as_uri())
        note = find(browser, ".plots > p")[0].text
    finally:
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    assert "The plots appear here" in note and "JavaScript" in note
    browser.refresh()
    assert note not in plots(browser).text


def test_a_drag_zooms_every_plot_and_a_point_gives_the_frame_that_was_dropped(browser, lossy):
    browser.get((lossy / "index.html").as_uri())
    box = plots(browser)
    figure = figure_of(box, "sequence")
    graph, other = find(figure, ".graph")[0], find(figure_of(box, "delay"), ".graph")[0]

    def span(area):
        return browser.execute_script(
            "const [a, b] = arguments[0].dygraph.xAxisRange(); return b - a", area)

    def move_to(time, psn):
        x, y = browser.execute_script(
            "return arguments[0].dygraph.toDomCoords(arguments[1], arguments[2])", graph, time, psn)
        return ActionChains(browser, 0).move_to_element_with_offset(
            graph, round(x - graph.size["width"] / 2), round(y - graph.size["height"] / 2))

    whole = span(graph)
    lost = series(browser, figure)["lost"]
    time, psn = lost[len(lost) // 2]
    drag = move_to(time - whole / 100, psn).click_and_hold()
    drag.move_by_offset(10, 0).move_by_offset(10, 0).release().perform()
    wait(browser, lambda: span(other) < whole / 20)
    move_to(time, psn).perform()
    frame = re.search(rf"PSN {psn} \w+ and lost, frame (\d+)", find(figure, ".readout")[0].text)[1]
    assert f"# dropped frame {frame} of a" in (lossy / "run/lossy.txt").read_text()
    ActionChains(browser).double_click(graph).perform()
    wait(browser, lambda: span(other) == pytest.approx(whole))


def test_every_shipped_capture_has_a_page_that_draws(browser, tmp_path):
    for capture in sorted(CAPTURES.glob("*.pcap*")):
        out = tmp_path / capture.name
        psns = audit(capture, "--out", out, status=None)["totals"]["psns"]
        browser.get((out / "index.html").as_uri())
        assert bool(find(browser, ".plots")) == (psns > 0), capture
        if psns > 0:
            assert any(series(browser, figure_of(plots(browser), "sequence")).values()), capture
        for button in find(browser, "button[data-flow]")[:1]:
            button.click()
