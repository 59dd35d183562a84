"""The user's own LD: square matrices of signed r, whose variants are named with their alleles."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..errors import InputError, examples
from ..genome import Region, normalise_chrom
from ..ld import normalise
from ..variants import Variants
from .text import Layout, read_chunks, read_layout
from .variant_ids import parse_ids

MAX_VARIANTS = 12_000


@dataclass(frozen=True)
class Matrices:
    """A panel made of matrices. A locus takes the one that holds most of its region's variants."""

    name: str
    files: tuple[Path, ...]
    size: int
    public = False

    @property
    def chroms(self) -> set[str]:
        return {read_labels(path)[1].chrom for path in self.files}

    def sites(self, region: Region) -> Variants:
        return self._best(region)[1]

    def factor(self, region: Region) -> tuple[Variants, np.ndarray]:
        """The variants in the region, and F such that F @ F.T is their LD."""
        path, variants, columns = self._best(region)
        if len(variants) > MAX_VARIANTS:
            raise InputError(f"{path}: over {MAX_VARIANTS:,} of its variants lie in {region}. Give smaller `loci`.")
        if not len(variants):
            return variants, np.empty((0, 1), np.float32)
        r = _read_matrix(path)[np.ix_(columns, columns)]
        # A variant that does not vary has no correlations. It leaves the LD, rather than counting as independent.
        known = ~np.isnan(np.diag(r)) & (np.isnan(r).sum(axis=1) < max(2, len(r) - 1))
        variants, r = variants[known], r[np.ix_(known, known)].astype(float)
        if np.isnan(r).any():
            raise InputError(f"{path}: some correlations are missing. Remove those variants, or compute them all.")
        if not (np.allclose(r, r.T, atol=0.011) and np.allclose(np.diag(r), 1, atol=0.011) and abs(r).max() < 1.011):
            raise InputError(f"{path}: this is not a correlation matrix. It must be symmetric, with 1 on the diagonal.")
        if len(r) >= 20 and r.min() >= 0:
            raise InputError(f"{path}: no value is negative, so this looks like r-squared. Give signed r.")
        values, vectors = np.linalg.eigh(r)
        factor = (vectors[:, values > 1e-8] * np.sqrt(values[values > 1e-8])).astype(np.float32)
        normalise(factor)
        return variants, factor

    def _best(self, region: Region) -> tuple[Path, Variants, np.ndarray]:
        found = []
        for path in self.files:
            _, variants, columns = read_labels(path)
            inside = variants.within(region.start, region.end) if variants.chrom == region.chrom else slice(0)
            found.append((path, variants[inside], columns[inside]))
        return max(found, key=lambda entry: len(entry[1]))


def read_labels(path: Path) -> tuple[Layout, Variants, np.ndarray]:
    """The layout, the variants in order, and each one's place in the matrix."""
    return _labels(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=512)
def _labels(path: Path, _modified: int) -> tuple[Layout, Variants, np.ndarray]:
    layout = read_layout(path)
    ids = parse_ids(pa.array(layout.names))
    first = 0 if ids["last"][0].is_valid else 1
    chrom, pos, other, effect = (ids[part].to_pylist()[first:] for part in ("chrom", "pos", "first", "last"))
    if not effect or None in effect or len({normalise_chrom(name) for name in chrom}) > 1:
        raise InputError(
            f"{path}: its header ({examples(layout.names)}) must name each variant, all on one chromosome, as "
            "chrom:pos:other:counted, where r is of the last allele. Add such a header."
        )
    sites = [(int(p), a.upper(), b.upper(), "") for p, a, b in zip(pos, other, effect, strict=True)]
    return layout, *Variants.from_sites(normalise_chrom(chrom[0]), sites)


def _read_matrix(path: Path) -> np.ndarray:
    layout = read_labels(path)[0]
    first, blocks, names = 0 if parse_ids(pa.array(layout.names[:1]))["last"][0].is_valid else 1, [], []
    for rows in read_chunks(layout):
        blocks.append(np.array([rows.numbers(column) for column in range(first, len(layout.names))], np.float32).T)
        names += list(rows.text(0)) if first else []
    if sum(map(len, blocks)) != len(layout.names) - first:
        raise InputError(f"{path}: it has {sum(map(len, blocks))} rows for {len(layout.names) - first} variants.")
    if first and tuple(names) != layout.names[1:]:
        raise InputError(f"{path}: its rows are not named as its columns are. Put both in the same order.")
    return np.concatenate(blocks)
