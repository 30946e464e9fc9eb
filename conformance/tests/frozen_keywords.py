"""Lists the words of the scenario language, by giving srdlab wrong lines and reading its advice.

No message lists the statements or the packet types. For those, each word that the parser's source
has as a string is tried."""
import re
import subprocess
import tempfile

from lab import ENVIRONMENT, ROOT, SRDLAB

PROFILES = {"wire": ("", "srd"), "roce": ("profile roce\n", "roce")}
NETWORK = "hosts a b\n"
TOPOLOGY = NETWORK + "topology fat-tree k=4\n"
# For each set of choices: a wrong line, and where the message has the choices.
CHOICES = {
    "needs": ("needs x", r"of: (.*)"),
    "extensions": ("extensions x", r"is (.*) or a number"),
    "timers": ("timers x=1s", r" for (.*)"),
    "op": ("stream op=x", r"one of (.*), not"),
    "state": ("create qp state=x", r"one of (.*), not"),
    "buffer": ("post send buffer=x", r"one of (.*), not"),
    "since": ("leap since=x", r"one of (.*), not"),
    "error": (NETWORK + "fault send error=x", r"one of (.*), not"),
    "dropped": ("check dropped.x = 0", r"of: (.*)"),
    "netem": (NETWORK + "netem x", r"\((.*)\)"),
    "distribution": (NETWORK + "netem delay 1 1 distribution x", r"takes (.*)"),
    "topology": (NETWORK + "topology x", r"comes (.*)"),
    "link": (TOPOLOGY + "link a * x=1", r"settings are (.*)"),
}


def complaint(text):
    """A last line that is always wrong keeps the scenario from running."""
    with tempfile.NamedTemporaryFile("w", suffix=".srd") as file:
        file.write(text + "\n?\n")
        file.flush()
        done = subprocess.run([SRDLAB, "run", file.name], env=ENVIRONMENT, capture_output=True,
                              text=True, timeout=60)
    line, message = re.search(r"\.srd:(\d+): (.*)", done.stderr).groups()
    return int(line), message


def advice(text, pattern):
    """The words of the part of the complaint that the pattern's group matches."""
    found = re.search(pattern, complaint(text)[1])
    return set(re.findall(r"\w[\w-]*", found[1])) - {"or", "and"} if found else set()


def strings_in(*patterns):
    return {word.lower() for pattern in patterns for path in (ROOT / "conformance").glob(pattern)
            for word in re.findall(r'"([A-Za-z]\w*)"', path.read_text())}


def keys_of(start):
    """No statement takes both of the keys that are tried."""
    return (advice(f"{start} percent=1", r"this statement takes (?!no keys)(.*)")
            or advice(f"{start} skip=1", r"this statement takes (?!no keys)(.*)"))


def packet_types(profile):
    head, folder = PROFILES[profile]
    candidates = strings_in(f"protocols/{folder}/codec/*.c", f"protocols/{folder}/protocol/voc*.c")
    return {word for word in candidates - {"raw"}
            if "comes one of" not in complaint(f"{head}inject {word}")[1]}


def statements(profile, candidates):
    head, _ = PROFILES[profile]
    types = packet_types(profile)
    for verb in candidates:
        message = complaint(f"{head}{verb} percent=1")[1]
        if f"'{verb}' is not a statement" in message:
            continue
        yield f"statement {verb}"
        if "comes one of" not in message:
            yield from (f"{verb} {key}" for key in keys_of(head + verb) if "takes" in message)
        elif verb != "await":  # It takes what `expect` does.
            subjects = set(message.split("one of: ")[1].split(", "))
            if "a packet type" in subjects:
                subjects = subjects - {"a packet type"} | types
            for subject in subjects:
                yield f"{verb} {subject}"
                yield from (f"{verb} {subject} {key}" for key in keys_of(f"{head}{verb} {subject}"))


def keywords():
    found = {f"choice {name} {word}" for name, probe in CHOICES.items() for word in advice(*probe)}
    candidates = strings_in("runner/scenario/*.c")
    return found | {f"{profile} {words}" for profile in PROFILES
                    for words in statements(profile, candidates)}


def reserved():
    """Which of all the words in the program cannot be given as a name with `as`."""
    strings = re.findall(rb"[A-Za-z]\w{0,30}(?=\0)", SRDLAB.read_bytes())
    words = {string.decode().lower() for string in strings}
    words |= strings_in("runner/scenario/*.c", "protocols/*/*/*.c")
    words = {word for word in words if not re.fullmatch(r"path\d+", word)} | {"path0", "route0"}
    found = set()
    for profile, (head, _) in PROFILES.items():
        rest = sorted(words)
        while rest:
            line, _ = complaint(head + "\n".join(f"post recv as {word}" for word in rest))
            index = line - 1 - head.count("\n")
            found |= {f"{profile} {word}" for word in rest[index:index + 1]}
            rest = rest[index + 1:]
    return found
