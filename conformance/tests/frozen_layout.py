"""Lists what the public headers declare, and writes the assertions of a layout.h for it."""
import re
import tempfile

from frozen_names import output_of
from lab import ROOT

FOLDERS = [path for folder in ("ref", "conformance") for path in (ROOT / folder).rglob("include")]
INCLUDES = [f"-I{folder}" for folder in FOLDERS]
HEADERS = sorted(path for folder in FOLDERS for path in folder.rglob("*.h"))
PREAMBLE = "".join(f"#include <{path.parent.name}/{path.name}>\n" for path in HEADERS)
# libsrd writes whole ones into its caller's memory, or takes arrays of them.
FIXED_SIZES = ["srd_completion", "srd_datagram", "srd_sge"]
MACROS = r"""
#define MEMBER(type, name, offset, size)                                                \
    _Static_assert(sizeof(void *) != 8 || (offsetof(struct type, name) == (offset) &&   \
                                           sizeof(((struct type *)0)->name) == (size)), \
                   #type "." #name)
#define SIZE(type, size) _Static_assert(sizeof(void *) != 8 || sizeof(struct type) == (size), #type)
#define VALUE(name, value) _Static_assert((name) == (value), #name)
"""
PROTOTYPE = r"^(?!static|typedef)[a-z][^(;{}]*?\b(srd\w+)\([^;{}]*\);"


def printing(text, *numbers):
    """C code that prints the text with a number in the place of each %llu."""
    casts = "".join(f", (unsigned long long)({number})" for number in numbers)
    return f'printf("{text}\\n"{casts});'


def declarations():
    """For each declared name, C code that prints its line of layout.h."""
    code = output_of("cc", "-E", "-P", *INCLUDES, "-xc", "-", input=PREAMBLE)
    code = code.replace("_Bool", "bool")
    found = {f"SIZE {name}": printing(f"SIZE({name}, %llu);", f"sizeof(struct {name})")
             for name in FIXED_SIZES}
    for struct, body in re.findall(r"struct (srd\w+) \{(.*?)\};", code, re.DOTALL):
        for member in body.split(";")[:-1]:
            name = (re.search(r"\(\*(\w+)\)", member) or re.search(r"(\w+)(\[.*)?$", member))[1]
            found[f"MEMBER {struct} {name}"] = printing(
                f"MEMBER({struct}, {name}, %llu, %llu);", f"offsetof(struct {struct}, {name})",
                f"sizeof(((struct {struct} *)0)->{name})")
    constants = [name for body in re.findall(r"enum (?:\w+ )?\{(.*?)\}", code, re.DOTALL)
                 for name in re.findall(r"(?:^|,)\s*(SRD\w+)", body)]
    macros = [name for path in HEADERS for name in re.findall(
        r"^#define (SRD\w+) \(?(?:UINT|\(UINT|\d)", path.read_text(), re.MULTILINE)]
    for name in constants + macros:
        if name != "SRD_API_VERSION":  # It rises whenever a struct grows.
            found[f"VALUE {name}"] = printing(f"VALUE({name}, %lluULL);", name)
    for function in re.finditer(PROTOTYPE, code, re.MULTILINE):
        found[function[1]] = printing(" ".join(function[0].split()))
    return found


def layout():
    return set(declarations())


def names_in(text):
    """The names that a layout.h has, in the form of layout()."""
    patterns = [r"^(MEMBER)\((\w+), (\w+),", r"^(VALUE|SIZE)\((\w+),", PROTOTYPE]
    return {" ".join(found.groups()) for pattern in patterns
            for found in re.finditer(pattern, text, re.MULTILINE)}


def assertions(names):
    steps = "\n".join(step for name, step in declarations().items() if name in names)
    with tempfile.TemporaryDirectory() as folder:
        output_of("cc", *INCLUDES, "-o", f"{folder}/print", "-xc", "-",
                  input=f"{PREAMBLE}#include <stdio.h>\nint main(void) {{\n{steps}\n}}\n")
        return re.sub(r"(, \d{1,9})ULL", r"\1", output_of(f"{folder}/print"))


def start_of_file(release):
    return (f"/* What release {release} added to the public headers, on 64 bits. It compiles only "
            f"while they are\n * compatible. */\n{PREAMBLE}{MACROS}\n")
