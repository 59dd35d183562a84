"""Reading back the loci that earlier steps wrote."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...data.schema import TABLES, number_of
from ...data.variants import Variants
from ..finemap.conditional import Scan
from ..runner import read_parts


@dataclass(frozen=True)
class Stored:
    variants: Variants
    marginal: Scan


def load_loci(parts: Sequence[Path]) -> pd.DataFrame:
    """The loci that have statistics, each with the `folder` of the task that wrote it."""
    frames = [read_parts([part]).assign(folder=part.parent) for part in parts]
    loci = pd.concat(frames or [pd.DataFrame(columns=[*TABLES["loci"].stored, "folder"])], ignore_index=True)
    return loci[loci.variants.notna()].astype({"start": int, "end": int}).reset_index(drop=True)


def locus_variants(folder: Path, loci: list[str]) -> dict[str, Stored]:
    rsids = read_parts([folder / "variants.parquet"]).drop_duplicates("variant").set_index("variant").rsid
    found, names = {}, {number_of(locus): locus for locus in loci}
    for number, rows in read_parts([folder / "associations.parquet"], locus_id=list(names)).groupby("locus_id"):
        variants = Variants.from_keys(
            rows.variant.to_numpy(object), rsids[rows.variant].to_numpy(object, na_value=None)
        )
        found[names[number]] = Stored(variants, Scan(*rows[["beta", "se", "z", "neg_log10_p"]].to_numpy(float).T))
    return found
