"""What a file's name or header says of its build."""

import re
from pathlib import Path

from ..errors import InputError
from ..genome import normalise_build
from .text import open_bytes

_BUILD = re.compile(r"(?i)(?<![a-z0-9])(grch3[78]|hg19|hg38|b3[78])(?![0-9])")


def check_named_build(path: Path, build: str, remedy: str, *, read_header: bool = False) -> None:
    """Stop if the file names the other build, and only that one. Positions alone rarely give a wrong build away."""
    said = _BUILD.findall(path.name)
    if read_header and not said:
        with open_bytes(path) as stream:
            comments = [line for line in stream.read(2**16).splitlines() if line.startswith((b"##", b"#!"))]
        said = _BUILD.findall(b" ".join(comments).decode("latin-1"))
    if said and build not in map(normalise_build, said) and "lift" not in path.name.lower():
        raise InputError(f"{path}: it says {said[0]}, but would be read as {build}. {remedy}.")
