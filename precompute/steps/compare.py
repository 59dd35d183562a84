"""Agreement between every two methods' trusted sets."""

from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

from ...data.comparison import PAIRINGS
from ..output import Output
from ..runner import Results, Step, Task, read_parts


def plan(results: Results) -> Iterator[Task]:
    if parts := results.parts("credible_sets"):
        yield Task("sets", _compare, parts=parts)


COMPARE = Step("Comparing methods", plan, reads=("credible_sets",))


def _compare(out: Output, *, parts: list[Path]) -> None:
    members = read_parts(parts, ["locus", "trait", "method", "signal", "variant", "trusted"]).query("trusted")
    loci: dict[tuple[str, str], dict[str, dict[int, set[str]]]] = {}
    for locus, trait, method, signal, variant, _ in members.to_numpy().tolist():
        loci.setdefault((locus, trait), {}).setdefault(method, {}).setdefault(signal, set()).add(variant)
    for (locus, trait), methods in loci.items():
        for method, other in permutations(methods, 2):
            for pairing, pair in PAIRINGS.items():
                names = {"locus": locus, "trait": trait, "method": method, "other_method": other, "pairing": pairing}
                for found in pair(methods[method], methods[other]):
                    out.row("comparisons", **names, **found._asdict())
