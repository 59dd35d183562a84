"""LocusLens beside its peers, on the same input, in CPU seconds on one thread.

python benchmarks/peers.py GENETICS [JOB ...] [--gwaslab PYTHON]

GENETICS is the folder with geuvadis_chr22/ and reference/. The jobs need QTLtools, Rscript with susieR, and a Python
with gwaslab.
"""

import argparse
import gzip
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import LOCUSLENS, measure, memory, report
from threadpoolctl import threadpool_limits
from xopen import xopen

import locuslens
from locuslens.data.formats.expression import read_covariates, read_expression
from locuslens.data.formats.genotypes import Panel, Source
from locuslens.data.genome import CHROM_LENGTHS, Region
from locuslens.data.ld import centre
from locuslens.data.pvalues import nlp_from_z
from locuslens.precompute.finemap.conditional import Design, covariate_basis, scan
from locuslens.precompute.finemap.susie import susie

FILES = {
    "genotypes": "geuvadis_chr22/genotypes.chr22.vcf.gz",
    "expression": "geuvadis_chr22/genes.50percent.chr22.bed.gz",
    "covariates": "geuvadis_chr22/genes.covariates.pc50.txt.gz",
    "rsids": "geuvadis_chr22/rsids.vcf.gz",
    "genes": "reference/ensembl75.GRCh37.chr22.gtf.gz",
    "map": "reference/genetic_map_GRCh37_chr22.txt.gz",
}
STUDY = """build = "GRCh37"
[reference]
genes = "{genes}"
recombination = "{map}"
rsids = "{rsids}"
[[panel]]
name = "geuvadis"
genotypes = "{genotypes}"
public = true
[[qtl]]
name = "LCL"
panel = "geuvadis"
expression = "{expression}"
covariates = "{covariates}"
transform = "none"
methods = {methods}
"""
SUSIER = """library(susieR); total <- 0
for (i in seq_len({count})) {{
  values <- readBin(paste0(i, ".bin"), "double", 1e8); X <- matrix(values[-(1:{n})], {n})
  total <- total + sum(system.time(fit <- susie(X, values[1:{n}], L = 10))[1:2])
  writeBin(fit$pip, paste0(i, ".pip"))
}}
cat(total)"""
GWASLAB_READ = """import gwaslab, time
start = time.process_time()
stats = gwaslab.Sumstats("big.txt.gz", fmt="fastgwa", build="19", verbose=False)
stats.basic_check(verbose=False)
print(len(stats.data), time.process_time() - start)"""
# gwaslab is given local gene models and a local map, and no sockets, as it would otherwise download them.
GWASLAB_PLOT = """import gwaslab, json, socket, time, matplotlib.pyplot as plt
socket.socket = socket.getaddrinfo = None
times = []
for at, (start, end) in enumerate(json.load(open("regions.json"))):
    stats = gwaslab.Sumstats(f"{{at}}.tsv", snpid="variant", chrom="chrom", pos="pos", ea="effect_allele",
        nea="other_allele", beta="beta", se="se", p="p", build="19", verbose=False)
    began = time.process_time()
    stats.plot_mqq(mode="r", region=(22, start, end), vcf_path="{genotypes}", vcf_chr_dict={{22: "chr22"}},
        gtf_path="{genes}", rr_path="{map}", save=f"{{at}}.pdf", verbose=False)
    plt.close("all")
    times.append(time.process_time() - began)
print(sum(times[1:]) / len(times[1:]))"""


def build(files, folder, methods):
    (folder / "study.toml").write_text(STUDY.format(methods=json.dumps(methods), **files))
    return measure(LOCUSLENS, "build", "study.toml", "-o", "out.duckdb", "--jobs", 1, cwd=folder)


def conditional(files, folder, _):
    with gzip.open(files["expression"], "rt") as lines:
        (folder / "thresholds.txt").write_text("".join(f"{line.split()[3]} 5e-5\n" for line in list(lines)[1:]))
    inputs = ["--vcf", files["genotypes"], "--bed", files["expression"], "--cov", files["covariates"]]
    theirs = measure(
        "QTLtools", "cis", *inputs, "--mapping", "thresholds.txt", "--window", 500_000, "--out", "o", cwd=folder
    )
    ours = build(files, folder, ["stepwise", "all_but_one"])
    assert len(locuslens.open_resource(folder / "out.duckdb").table("signals")) == 2 * 441
    report("Stepwise and all-but-one, 608 genes, cold build", "QTLtools", ours.cpu, theirs.cpu, memory(ours, theirs))


def susie_per_gene(files, folder, _):
    """Every eighth gene that has a signal."""
    panel = Panel("panel", (Source(files["genotypes"], files["genotypes"]),))
    expression, models = read_expression(files["expression"], panel.samples), []
    block, basis = (
        panel.read(Region("22", 1, 10**8)),
        covariate_basis(read_covariates(files["covariates"], panel.samples)),
    )
    design = Design.of(centre(block.dosage), basis)
    for tss, y in zip(expression.phenotypes.end, expression.values, strict=True):
        model = design.regression(y, block.variants.within(tss - 500_000, tss + 500_000))
        if np.nanmax(scan(model).nlp) > -np.log10(5e-5):
            models.append((model, y - y.mean() - basis @ (basis.T @ y)))
    models = models[::8]
    for at, (model, y) in enumerate(models, 1):
        np.append(y / y.std(), model.factor).tofile(folder / f"{at}.bin")
    theirs = float(
        measure("Rscript", "-e", SUSIER.format(count=len(models), n=len(basis)), cwd=folder).output.split()[-1]
    )
    import scipy.optimize  # noqa: F401  (library(susieR) is not timed either)

    started = time.process_time()
    pips = [susie(model.factor, model.r, len(basis), estimate_variance=True).pip for model, _ in models]
    ours = time.process_time() - started
    agree = sum(np.abs(pip - np.fromfile(folder / f"{at}.pip")).max() < 0.01 for at, pip in enumerate(pips, 1))
    report(
        f"SuSiE, a gene (PIPs within 0.01 in {agree} of {len(models)})",
        "susieR",
        ours / len(models),
        theirs / len(models),
    )


def read_statistics(_, folder, gwaslab):
    rng, lengths, first = np.random.default_rng(1), dict(list(CHROM_LENGTHS["GRCh37"].items())[:22]), 1
    with xopen(folder / "big.txt.gz", "wt", compresslevel=3) as file:
        for chrom, length in lengths.items():
            m = round(10_000_000 * length / sum(lengths.values()))
            z, se, a = rng.normal(size=m), rng.uniform(0.002, 0.02, m), rng.integers(4, size=m)
            rows = {"CHR": chrom, "SNP": np.char.add("rs", (first + rng.permutation(m)).astype(str))}
            rows |= {"POS": 1 + np.sort(rng.choice(length - 1, m, replace=False))}
            rows |= {"A1": np.array(list("ACGT"))[a], "A2": np.array(list("ACGT"))[(a + rng.integers(1, 4, m)) % 4]}
            rows |= {"N": 450_000 - rng.integers(2000, size=m), "AF1": rng.uniform(0.01, 0.99, m)}
            rows |= {"BETA": z * se, "SE": se, "P": 10 ** -nlp_from_z(z)}
            pd.DataFrame(rows).to_csv(file, sep="\t", index=False, header=first == 1, float_format="%.6g")
            first += m
    theirs = measure(gwaslab, "-c", GWASLAB_READ, cwd=folder)
    (folder / "study.toml").write_text('build = "GRCh37"\n[[gwas]]\nname = "big"\nfile = "big.txt.gz"\n')
    ours = measure(LOCUSLENS, "build", "study.toml", "-o", "out.duckdb", "--jobs", 1, cwd=folder)
    rows, seconds = theirs.output.split()[-2:]
    assert locuslens.open_resource(folder / "out.duckdb").rows("SELECT count(*) AS n FROM sumstats")[0]["n"] == int(
        rows
    )
    report(
        "10 million simulated rows read, checked and stored", "gwaslab", ours.cpu, float(seconds), memory(ours, theirs)
    )


def figures(files, folder, gwaslab):
    """Ours is the whole command over 40 loci. Theirs leaves out its import, its loading and its first figure."""
    build(files, folder, ["stepwise", "all_but_one", "susie"])
    resource = locuslens.open_resource(folder / "out.duckdb")
    loci = [row for row in resource.loci.values() if row["status"] == "ok"][::7][:40]
    for at, row in enumerate(loci[::8]):
        table = resource.execute(f"FROM ({resource.select('associations')}) WHERE locus = ?", row["locus"]).df()
        table.assign(p=10.0 ** -table.neg_log10_p.astype(float)).to_csv(folder / f"{at}.tsv", sep="\t", index=False)
    (folder / "regions.json").write_text(json.dumps([[row["start"], row["end"]] for row in loci[::8]]))
    theirs = measure(gwaslab, "-c", GWASLAB_PLOT.format(**files), cwd=folder)
    ours = measure(LOCUSLENS, "plot", "out.duckdb", *(row["locus"] for row in loci), "-o", "figures", cwd=folder)
    report(
        "A locus figure with LD, as PDF, in a batch",
        "gwaslab",
        ours.cpu / len(loci),
        float(theirs.output.split()[-1]),
        memory(ours, theirs),
    )


JOBS = {"conditional": conditional, "susie": susie_per_gene, "read": read_statistics, "figures": figures}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("genetics", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--gwaslab", default="python")
    options = parser.parse_args()
    files = {key: options.genetics.resolve() / name for key, name in FILES.items()}
    print("| Job | LocusLens | Peer | Ratio | Peak memory |\n|---|---|---|---|---|")
    for job in options.jobs:
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
            JOBS[job](files, Path(folder), options.gwaslab)


if __name__ == "__main__":
    main()
