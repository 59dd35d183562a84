"""What all-but-one changes about each stepwise signal."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...data.comparison import MEANINGFUL_PERCENT
from .locus import Finemapped

DISTINCT_R2 = 0.7


def shifts(result: Finemapped, pos: np.ndarray, r: Mapping[int, np.ndarray]) -> Iterator[dict[str, object]]:
    """One row for each signal but the last, which both methods fit alike. `r` has each lead's LD."""
    stepwise, all_but_one = result.of("stepwise"), result.of("all_but_one")
    spans = [(pos[signal.members].min(), pos[signal.members].max()) for signal in all_but_one]
    for k, (before, after) in enumerate(zip(stepwise[:-1], all_but_one, strict=False)):
        old, new = before.scan.beta[before.lead], after.scan.beta[after.lead]
        if np.isnan(old):  # no effects in the file: z changes nearly in proportion
            percent = 100 * (abs(after.scan.z[after.lead] / before.scan.z[before.lead]) - 1)
        else:
            percent = 100 * (abs(new / old) - 1)
        r2 = float(r[before.lead][after.lead] ** 2)
        matters = abs(percent) >= MEANINGFUL_PERCENT and r2 < DISTINCT_R2
        yield {
            "signal": k + 1,
            "stepwise_beta": old,
            "all_but_one_beta": new,
            "beta_at_stepwise_lead": after.scan.beta[before.lead],
            "percent": percent,
            "stepwise_size": len(before.members),
            "all_but_one_size": len(after.members),
            "overlapping": any(j != k and s <= spans[k][1] and spans[k][0] <= e for j, (s, e) in enumerate(spans)),
            "lead_r2": r2,
            "shift": "same" if before.lead == after.lead else "consequential" if matters else "shifted",
            "trusted": before.trusted and after.trusted,
        }
