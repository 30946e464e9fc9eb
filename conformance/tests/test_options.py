"""How the commands read their options."""
import pytest

from lab import CAPTURES, srdlab

ONE_TEST = "--filter", "ud/send"


@pytest.mark.parametrize("words", [["-j2"], ["-j", "2"], ["-vj2"], ["-jv", "2"]])
def test_a_short_option_takes_its_value_attached_or_apart(words):
    output = srdlab("run", *words, "--filter", "ud", status=0)
    assert ("PASS ud/send" in output) == ("v" in words[0])


@pytest.mark.parametrize("command", [["run"], ["explore"], ["check"],
                                     ["replay", next(CAPTURES.glob("copy-ipv4.*"))]])
def test_each_command_reads_the_attached_value(command, tmp_path):
    assert "--jobs takes a number" in srdlab(*command, "-j0", cwd=tmp_path, status=2)


def test_an_attached_file_name(tmp_path):
    (tmp_path / "in.csv").write_text("delay_ms\n1\n2\n")
    srdlab("trace", "in.csv", "-oout.trace", cwd=tmp_path, status=0)
    srdlab("trace", "in.csv", "-o", "-oops", cwd=tmp_path, status=0)
    assert (tmp_path / "out.trace").read_text() == (tmp_path / "-oops").read_text() != ""


def test_the_value_of_another_option_stays_whole(tmp_path):
    srdlab("run", *ONE_TEST, "--out", "-j4", cwd=tmp_path, status=0)
    assert (tmp_path / "-j4/report.json").exists()


def test_words_after_two_dashes_stay_whole(tmp_path):
    (tmp_path / "-j4.srd").write_text("open\n")
    assert "PASS -j4" in srdlab("run", "--", "-j4.srd", cwd=tmp_path, status=0)
    assert "[-j4]" in srdlab("exec", "--", "printf", "[%s]", "-j4", status=0)


def test_an_unknown_letter_is_named_with_its_word():
    assert "-xj4" in srdlab("run", "-xj4", status=2)
