"""Gene models and a 1000 Genomes panel, fetched into a cache. Nothing is fetched unless the user asks."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..data.errors import InputError
from .cache import cache_folder

_EBI = "https://ftp.ebi.ac.uk/"
_GENOMES = "https://ftp.1000genomes.ebi.ac.uk/"
_GENES = {
    "GRCh37": "pub/databases/gencode/Gencode_human/release_19/gencode.v19.annotation.gtf.gz",
    "GRCh38": "pub/databases/gencode/Gencode_human/release_44/gencode.v44.basic.annotation.gtf.gz",
}
_PEOPLE = "vol1/ftp/release/20130502/integrated_call_samples_v3.20130502.ALL.panel"
_PHASE_3 = "vol1/ftp/release/20130502/ALL.chr{}.phase3_shapeit2_mvncall_integrated_{}.20130502.genotypes.vcf.gz"
_HIGH_COVERAGE = (
    "vol1/ftp/data_collections/1000G_2504_high_coverage/working/20220422_3202_phased_SNV_INDEL_SV/"
    "1kGP_high_coverage_Illumina.chr{}.filtered.SNV_INDEL_SV_phased_panel{}.vcf.gz"
)
ANCESTRIES = ("AFR", "AMR", "EAS", "EUR", "SAS")


def fetch_genes(build: str) -> Path:
    return _fetch(_EBI, _GENES[build])


def fetch_panel(build: str, chroms: Iterable[str], ancestry: str) -> tuple[list[Path], Path]:
    """The VCFs of these chromosomes, and a file that lists the unrelated people of one continental group."""
    rows = [line.split() for line in _fetch(_GENOMES, _PEOPLE).read_text("utf-8").splitlines()]
    people = cache_folder() / "reference" / f"1000G.{ancestry}.txt"
    people.write_text("".join(f"{row[0]}\n" for row in rows if row[2:3] == [ancestry]), "utf-8")
    files = []
    for chrom in (chrom for chrom in chroms if chrom not in ("Y", "MT")):
        if build == "GRCh37":
            name = _PHASE_3.format(chrom, "v1c" if chrom == "X" else "v5b")
        else:
            name = _HIGH_COVERAGE.format(chrom, ".v2" if chrom == "X" else "")
        files.append(_fetch(_GENOMES, name))
        _fetch(_GENOMES, f"{name}.tbi")
    return files, people


def _fetch(host: str, name: str) -> Path:
    import pooch

    url = os.environ.get("LOCUSLENS_MIRROR", host).rstrip("/") + "/" + name
    try:
        return Path(pooch.retrieve(url, None, fname=Path(name).name, path=cache_folder() / "reference"))
    except OSError as error:
        raise InputError(
            f"{url} could not be fetched ({type(error).__name__}). Download it elsewhere, and put it in "
            f"{cache_folder() / 'reference'}."
        ) from None
