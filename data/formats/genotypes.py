"""A panel's genotypes, whatever files hold them."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from ..errors import InputError, examples
from ..genome import Region
from ..variants import Site, Variants
from . import plink, vcf
from .text import open_bytes

MAX_MISSING = 0.1


@dataclass(frozen=True)
class Source:
    """One genotype file, and what is opened to read it by region: itself, or the result of `write_indexed`."""

    path: Path
    indexed: Path

    @property
    def reader(self) -> vcf.Vcf | plink.Plink:
        return _open(self, self.path.stat().st_mtime_ns)


@dataclass(frozen=True)
class Genotypes:
    variants: Variants
    dosage: np.ndarray  # variants by samples: copies of the alternative allele, NaN for a missing call


@dataclass(frozen=True)
class Panel:
    name: str
    sources: tuple[Source, ...]
    field: str = "auto"
    public: bool = False
    keep: Path | None = None

    @cached_property
    def samples(self) -> list[str]:
        return panel_samples([source.path for source in self.sources], self.keep)

    @property
    def chroms(self) -> set[str]:
        return {chrom for source in self.sources for chrom in source.reader.contigs}

    def sites(self, region: Region) -> Variants:
        sites = [site for source in self.sources for site in source.reader.sites(region)]
        return Variants.from_sites(region.chrom, sites)[0]

    def read(self, region: Region, *, samples: Sequence[str] | None = None, min_maf: float = 0) -> Genotypes:
        """The region's variants that vary, and are called in nine tenths, among these samples (by default, all)."""
        wanted = self.samples if samples is None else list(samples)
        sites: list[Site] = []
        blocks = [np.empty((0, len(wanted)), np.float32)]
        for source in self.sources:
            reader = source.reader
            if region.chrom not in reader.contigs:
                continue
            column = {sample: index for index, sample in enumerate(reader.samples)}
            order = np.array([column.get(sample, -1) for sample in wanted])
            for batch, dosage in reader.dosages(region, self.field):
                if reader.samples != wanted:
                    dosage = np.where(order >= 0, dosage[:, order], np.float32("nan"))
                keep = _usable(dosage, min_maf, people=int((order >= 0).sum()))
                sites += [site for site, kept in zip(batch, keep, strict=True) if kept]
                blocks.append(dosage if keep.all() else dosage[keep])
        variants, rows = Variants.from_sites(region.chrom, sites)
        dosage = np.concatenate(blocks)
        return Genotypes(variants, dosage if np.array_equal(rows, np.arange(len(sites))) else dosage[rows])


def is_plink(path: Path) -> bool:
    return path.suffix in (".bed", ".pgen")


def files_of(path: Path) -> list[Path]:
    """Every file whose content decides what is read."""
    return [path, *plink.companions(path)] if is_plink(path) else [path]


def needs_index(path: Path) -> bool:
    return is_plink(path) or vcf.find_index(path) is None


def write_indexed(path: Path, folder: Path) -> Path:
    return (plink if is_plink(path) else vcf).write_indexed(path, folder)


def open_sources(paths: Sequence[Path], scratch: Path) -> tuple[Source, ...]:
    """Files made readable by region outside a build, with any stand-ins under `scratch`."""
    return tuple(
        Source(path, write_indexed(path, Path(tempfile.mkdtemp(dir=scratch))) if needs_index(path) else path)
        for path in paths
    )


def panel_samples(paths: Sequence[Path], keep: Path | None) -> list[str]:
    samples = list(dict.fromkeys(sample for path in paths for sample in read_samples(path)))
    if keep is None:
        return samples
    with open_bytes(keep) as stream:  # the last field, so that PLINK's lists of FID and IID serve too
        listed = {line.split()[-1] for line in stream.read().decode("utf-8-sig").splitlines() if line.strip()}
    if len(kept := [sample for sample in samples if sample in listed]) < max(20, len(listed) / 2):
        raise InputError(
            f"{keep}: only {len(kept)} of its ids ({examples(sorted(listed))}) are among the genotypes' "
            f"({examples(samples)}). List at least 20 of those."
        )
    return kept


def read_samples(path: Path) -> list[str]:
    samples = plink.read_samples(path) if is_plink(path) else list(vcf.read_header(path).samples)
    if not samples:
        raise InputError(f"{path}: it has no samples. A panel needs genotypes, not only sites.")
    if repeated := [sample for sample, count in Counter(samples).items() if count > 1]:
        raise InputError(f"{path}: these sample ids repeat: {examples(repeated)}. Give each person one id.")
    return samples


@lru_cache(maxsize=128)
def _open(source: Source, _modified: int) -> vcf.Vcf | plink.Plink:
    return (plink.Plink if is_plink(source.path) else vcf.Vcf)(source.indexed, source.path)


def _usable(dosage: np.ndarray, min_maf: float, *, people: int) -> np.ndarray:
    total, called = dosage.sum(axis=1, dtype=np.float64), np.full(len(dosage), dosage.shape[1])
    if (gaps := np.isnan(total)).any():
        total[gaps] = np.nansum(dosage[gaps], axis=1, dtype=np.float64)
        called[gaps] = (~np.isnan(dosage[gaps])).sum(axis=1)
    minor = np.minimum(total, 2 * called - total)
    varies = np.fmax.reduce(dosage, axis=1) > np.fmin.reduce(dosage, axis=1)
    return varies & (called >= (1 - MAX_MISSING) * people) & (minor >= min_maf * 2 * called - 1e-9)
