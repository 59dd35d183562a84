"""The one kind of error that is the user's to fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A mistake in a file or a setting. Its message names the file, the place and the remedy."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices when none is near."""
    known = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(word.lower(), known, n=1):
        return f'Did you mean "{known[near[0]]}"?'
    return f"Choose from: {examples(known.values(), 30)}." if known else "There is none to choose from."


def examples(values: Iterable[object], limit: int = 3) -> str:
    """The first few values, quoted so that hidden characters show."""
    shown = [repr(str(value)[:60]) for _, value in zip(range(limit + 1), values, strict=False)]
    return ", ".join(shown[:limit]) + (", ..." if len(shown) > limit else "")
