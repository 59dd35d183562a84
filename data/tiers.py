"""The tier score of Brown et al. 2023: tiers that support a variant, over tiers with data for it.

The build stores two bit masks for each set member, so that a page can apply another rule at once.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

MAX_SOURCES = 62
ANSWERS = np.array(["no data", "no", "yes"], object)


@dataclass(frozen=True)
class Rule:
    percent: int = 60
    min_tiers: int = 3
    off: frozenset[int] = frozenset()  # the bits of the sources that are switched off

    def describe(self, sources: Iterable[Mapping[str, Any]] = ()) -> str:
        rule = f"high priority: at least {self.percent}% of tiers with data, and data for at least {self.min_tiers}"
        dropped = [source["source"] for source in sources if source["bit"] in self.off]
        return rule + (f"; without {', '.join(dropped)}" if dropped else "")


@dataclass(frozen=True)
class Scored:
    answers: dict[str, np.ndarray]  # for each tier, an index into ANSWERS
    supported: np.ndarray
    available: np.ndarray
    high: np.ndarray

    @property
    def score(self) -> np.ndarray:
        return self.supported / np.where(self.available > 0, self.available, np.nan)

    @property
    def rank_key(self) -> np.ndarray:
        """Larger is better: tiers in support first, and then the score."""
        return self.supported + np.nan_to_num(self.score) / 2


def score_tiers(
    supporting: np.ndarray,
    covering: np.ndarray,
    sources: Iterable[Mapping[str, Any]],
    rule: Rule = Rule(),
) -> Scored:
    """A tier says yes if any of its sources does, and no if any has data. `sources` are rows of `tier_sources`."""
    masks: dict[str, int] = {}
    for source in sources:
        is_on = source["bit"] is not None and source["bit"] not in rule.off
        masks[source["tier"]] = masks.get(source["tier"], 0) | (1 << source["bit"] if is_on else 0)
    answers = {
        tier: ((covering & mask) != 0).view(np.int8) + ((supporting & mask) != 0) for tier, mask in masks.items()
    }
    none = np.zeros(len(supporting), np.int32)
    supported, available = (sum((answer > level for answer in answers.values()), none) for level in (1, 0))
    high = (available >= max(rule.min_tiers, 1)) & (100 * supported >= rule.percent * available)
    return Scored(answers, supported, available, high)
