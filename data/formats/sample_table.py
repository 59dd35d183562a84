"""A table that puts each sample in a group: a cohort, or a family."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError, examples
from .text import MISSING, read_layout, read_rows

_SAMPLE = ("sample", "sample_id", "sampleid", "iid", "id")
COHORT = ("cohort", "pop", "population", "ancestry", "group")
FAMILY = ("family", "family_id", "fid")


def read_groups(path: Path, samples: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Each sample's group, or "" if it has none. Without a known header, samples come first and groups second."""
    layout = read_layout(path, known=[*_SAMPLE, *names])
    if len(layout.names) < 2:
        raise InputError(f"{path}: it needs two columns, the sample and its {names[0]}.")
    sample = layout.find(*_SAMPLE) or 0
    group = found if (found := layout.find(*names)) is not None else int(not sample)
    rows = read_rows(layout.headerless() if layout.names[0] in samples else layout, [sample, group])
    pairs = set(zip(rows.text(sample), rows.text(group), strict=True))
    groups, missing = dict(pairs), MISSING.to_pylist()
    if torn := sorted(name for name, label in pairs if groups[name] != label):
        raise InputError(f"{path}: these samples are in more than one {names[0]}: {examples(torn)}. Keep one row each.")
    labels = np.array([label if (label := groups.get(name, "")) not in missing else "" for name in samples], object)
    if np.mean(labels != "") < 0.5:
        raise InputError(
            f"{path}: it has fewer than half of the samples. It has {examples(groups)}, and the expression has "
            f"{examples(samples)}. Use the same ids in both."
        )
    return labels
