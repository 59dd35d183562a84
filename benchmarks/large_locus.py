"""Time and memory of one simulated locus of 30,000 variants, with a panel of 2,500 people.

python benchmarks/large_locus.py
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pgenlib
from measure import LOCUSLENS, measure

import locuslens
from locuslens.precompute.simulate import genome, traits

VARIANTS, PEOPLE = 30_000, 2500
STUDY = """build = "GRCh38"
[[panel]]
name = "panel"
genotypes = "panel.pgen"
[[gwas]]
name = "trait"
file = "stats.tsv"
panel = "panel"
loci = "loci.txt"
n = 100_000
"""


def write_inputs(folder):
    rng = np.random.default_rng(1)
    chromosome = genome.simulate_chromosome(1, VARIANTS * 650, rng)
    planted = pd.DataFrame({"row": [4000, 15_000, 26_000], "effect": [14, -10, 8]})
    stats = traits.summary_statistics(chromosome, planted, 100_000, rng)
    stats.rename(columns={"ref": "other_allele", "alt": "effect_allele"}).to_csv(
        folder / "stats.tsv", sep="\t", index=False
    )
    with pgenlib.PgenWriter(bytes(folder / "panel.pgen"), PEOPLE, VARIANTS, False) as writer:
        writer.append_biallelic_batch(np.ascontiguousarray(chromosome.dosages(PEOPLE, rng)))
    sites = stats[["chrom", "pos", "rsid", "ref", "alt"]].set_axis(["#CHROM", "POS", "ID", "REF", "ALT"], axis=1)
    sites.to_csv(folder / "panel.pvar", sep="\t", index=False)
    (folder / "panel.psam").write_text("#IID\n" + "".join(f"P{number}\n" for number in range(PEOPLE)))
    (folder / "loci.txt").write_text(f"1:{stats.pos.min()}-{stats.pos.max()}\n")
    (folder / "study.toml").write_text(STUDY)
    return set(stats.pos[planted.row])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        planted = write_inputs(Path(folder))
        cost = measure(LOCUSLENS, "build", "study.toml", "-o", "out.duckdb", "--jobs", 1, cwd=folder)
        sets = (
            locuslens.open_resource(Path(folder) / "out.duckdb")
            .table("credible_sets")
            .query("method == 'susie' and trusted")
        )
        found = len(planted & set(sets.pos))
        print(
            f"{VARIANTS:,} variants: {cost.cpu:.0f} s of CPU, {cost.megabytes:,.0f} MB; SuSiE found {found} "
            "of the 3 planted."
        )
