"""Matching a file's variants to a panel's, on position and alleles."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from .variants import PANEL_ALT, Variants, complement, is_sequence

OUTCOMES = {
    "same": "the effect allele is the panel's alternative allele",
    "swapped": "the effect allele is the panel's reference allele",
    "complemented": "reported on the other strand",
    "complemented and swapped": "reported on the other strand, for the panel's reference allele",
    "ambiguous": "its strand or its identity could not be settled, so it has no sign",
    "by position": "it has no alleles, and is the panel's only variant there",
    "incompatible": "the panel has other alleles there",
    "absent": "the panel does not have it, or has it too rarely for LD",
}
MAX_PALINDROME_MAF = 0.4
_MIN_EVIDENCE = 10


@dataclass(frozen=True)
class Alignment:
    rows: np.ndarray  # in the panel, or -1
    sign: np.ndarray  # 1 or -1 turns an effect to the panel's alternative allele; 0 is unknown
    outcome: np.ndarray


def align(
    panel: Variants, given: Variants, *, eaf: np.ndarray, panel_eaf: np.ndarray, forward: bool = False
) -> Alignment:
    """`forward` declares the strand. Otherwise A/T and C/G variants follow the rest, or else their frequencies."""
    at = defaultdict(list)
    for row, site in enumerate(zip(panel.pos.tolist(), panel.other, panel.effect, strict=True)):
        at[site[0]].append((row, *site[1:]))
    matches = [_match(at, *variant) for variant in zip(given.pos.tolist(), given.other, given.effect, strict=True)]
    rows = np.array([match[0] for match in matches], np.intp)
    sign, outcome = np.array([match[1] for match in matches], float), np.array([match[2] for match in matches], object)
    _settle_mirrored_indels(panel, rows, sign, outcome, eaf, panel_eaf)
    kinds = [
        (len(ref) == len(alt) == 1, ref == complement(alt)) for ref, alt in zip(panel.other, panel.effect, strict=True)
    ]
    is_snv, is_palindrome = np.array([*kinds, (False, False)]).T[:, rows] & (sign != 0)
    if not forward and (is_snv & is_palindrome).any():
        telling, doubtful = is_snv & ~is_palindrome, is_snv & is_palindrome
        turned = (
            np.mean([name.startswith("compl") for name in outcome[telling]]) if telling.sum() >= _MIN_EVIDENCE else 0.5
        )
        strand = np.full(len(rows), 1 if turned <= 0.01 else -1 if turned >= 0.99 else 0)
        ours, theirs = np.where(sign > 0, eaf, 1 - eaf), panel_eaf[rows]
        gaps = np.abs(ours - theirs)[telling]
        if not strand.any() and len(gaps := gaps[~np.isnan(gaps)]) >= _MIN_EVIDENCE and np.quantile(gaps, 0.95) < 0.1:
            clear = np.minimum(np.abs(ours - 0.5), np.abs(theirs - 0.5)) > 0.5 - MAX_PALINDROME_MAF
            strand = np.where(clear, np.sign((ours - 0.5) * (theirs - 0.5)), 0)
        sign[doubtful] *= strand[doubtful]
        outcome[doubtful & (strand == 0)] = "ambiguous"
        reverse = doubtful & (strand < 0)
        outcome[reverse] = np.where(sign[reverse] > 0, "complemented", "complemented and swapped")
    # Where two rows claim one variant, only a row that names it exactly keeps it.
    contested = (rows >= 0) & (np.bincount(rows + 1)[rows + 1] > 1)
    exact = (outcome == "same") & (given.other == np.append(panel.other, "")[rows])
    rows[contested & ~exact], sign[contested & ~exact], outcome[contested & ~exact] = -1, 0, "incompatible"
    return Alignment(rows, sign, outcome)


def _settle_mirrored_indels(
    panel: Variants, rows: np.ndarray, sign: np.ndarray, outcome: np.ndarray, eaf: np.ndarray, panel_eaf: np.ndarray
) -> None:
    """Where the panel has A>AT and AT>A, the alleles' order tells them apart only in a file that keeps REF first."""
    if (outcome == "swapped").sum() <= 0.01 * (outcome == "same").sum():
        return
    indels = {
        site: row
        for row, site in enumerate(zip(panel.pos, panel.other, panel.effect, strict=True))
        if len(site[1]) != len(site[2])
    }
    mirrors = {row: indels[pos, alt, ref] for (pos, ref, alt), row in indels.items() if (pos, alt, ref) in indels}
    for at in np.flatnonzero(np.isin(rows, list(mirrors)) & (outcome == "same")):
        own, mirror = abs(eaf[at] - panel_eaf[rows[at]]), abs(1 - eaf[at] - panel_eaf[mirrors[rows[at]]])
        if mirror + 0.1 < own:
            rows[at], sign[at], outcome[at] = mirrors[rows[at]], -1, "swapped"
        elif not own + 0.1 < mirror:
            rows[at], sign[at], outcome[at] = -1, 0, "ambiguous"


def trim(pos: int, other: str, effect: str) -> tuple[int, str, str]:
    """Drop the bases that both alleles share, keeping one.

    >>> trim(10, "CATT", "CATTT")
    (11, 'A', 'AT')
    """
    while min(len(other), len(effect)) > 1 and other[-1] == effect[-1]:
        other, effect = other[:-1], effect[:-1]
    while min(len(other), len(effect)) > 1 and other[0] == effect[0]:
        pos, other, effect = pos + 1, other[1:], effect[1:]
    return pos, other, effect


def _match(
    at: dict[int, list[tuple[int, str, str]]], pos: int, other: str | None, effect: str | None
) -> tuple[int, int, str]:
    sites = at.get(pos, [])
    for row, ref, alt in sites:
        if ref == other and alt == effect:
            return row, 1, "same"
    if effect == PANEL_ALT and len(sites) == 1:
        return sites[0][0], 1, "same"
    if effect in (None, PANEL_ALT):
        return (sites[0][0], 0, "by position") if len(sites) == 1 else (-1, 0, "ambiguous" if sites else "absent")
    if "-" in (effect, other) or {effect, other} <= {"I", "D", None} or "R" in (effect, other):
        return _match_coded_indel(sites + (at.get(pos - 1, []) if "-" in (effect, other) else []), other, effect)
    if other and len(other) > 1 < len(effect):
        pos, other, effect = trim(pos, other, effect)
        sites = at.get(pos, [])
    if any(len(ref) > 1 < len(alt) for _, ref, alt in sites):
        sites = [(row, *trimmed[1:]) for row, ref, alt in sites if (trimmed := trim(pos, ref, alt))[0] == pos]
    strands = [("same", "swapped", other, effect)]
    if len(effect) == len(other or "N") == 1:
        strands.append(("complemented", "complemented and swapped", other and complement(other), complement(effect)))
    for same, swapped, b, a in strands:
        found = [(row, 1, same) for row, ref, alt in sites if alt == a and b in (ref, None)]
        if other is None or not found:
            found += [(row, -1, swapped) for row, ref, alt in sites if ref == a and b in (alt, None)]
        if found:
            return found[0] if len(found) == 1 else (-1, 0, "ambiguous")
    return -1, 0, "incompatible" if sites else "absent"


def _match_coded_indel(sites: list[tuple[int, str, str]], other: str | None, effect: str) -> tuple[int, int, str]:
    """I and D, R with either, or a dash against the inserted bases. It takes the panel's only indel that fits."""
    bases = next((allele for allele in (other, effect) if allele and is_sequence(allele)), None)
    indels = [
        (row, len(alt) > len(ref))
        for row, ref, alt in sites
        if len(ref) != len(alt) and bases in (None, max(ref, alt, key=len)[min(len(ref), len(alt)) :])
    ]
    if len(indels) != 1:
        return -1, 0, "ambiguous" if indels else "incompatible" if sites else "absent"
    row, alt_is_longer = indels[0]
    effect_is_longer = other == "D" if effect == "R" else effect not in ("D", "-")
    return (row, 1, "same") if effect_is_longer == alt_is_longer else (row, -1, "swapped")
