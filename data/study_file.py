"""Reading a study file, with its mistakes said in the file's own terms."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from .errors import InputError
from .formats.text import open_bytes
from .study import Study


def read_study(path: Path) -> Study:
    with open_bytes(path) as stream:
        text = stream.read().decode("utf-8-sig")
    try:
        given = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path}: this is not valid TOML: {error}. Text needs straight "quotation marks", and paths '
            "forward slashes."
        ) from None
    return validate_study(given, path.absolute().parent, str(path))


def validate_study(given: dict[str, Any], folder: Path, origin: str) -> Study:
    try:
        return Study.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        raise InputError("\n".join(f"{origin}: {_explain(problem, given)}" for problem in error.errors())) from None


def _explain(problem: Any, given: dict[str, Any]) -> str:
    place, message = list(problem["loc"]), problem["msg"].removeprefix("Value error, ")
    where = []
    if len(place) > 1 and isinstance(place[1], int):
        section = given[place[0]][place[1]]
        name = section.get("name") if isinstance(section, dict) else None
        where, place = [f"[[{place[0]}]] " + (f'"{name}"' if name else f"number {place[1] + 1}")], place[2:]
    elif place[:1] == ["reference"]:
        where, place = ["[reference]"], place[1:]
    if problem["type"] == "missing":
        message = "this key is required. Add it"
    elif problem["type"] == "tuple_type" and not where:
        message = f"write this section with double brackets, as [[{place[0]}]]"
    elif problem["type"] != "value_error":
        message = f"{message[0].lower()}{message[1:]}, not {problem['input']!r}"
    where += [f"`{place[0]}`"] if place else []
    return (", ".join(where) + ": " if where else "") + message + ("" if message[-1] in ".?" else ".")
