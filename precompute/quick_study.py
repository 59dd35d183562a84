"""A study file for one GWAS, as `locuslens open` writes it."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..data.errors import InputError
from ..data.formats import genotypes
from ..data.formats.sumstats import Sumstats, recognise_section
from ..data.study import Study
from ..data.study_file import validate_study
from . import public_data


def study_of(
    gwas: Mapping[str, Any], *, build: str, reference: Mapping[str, Any], panel: Mapping[str, Any]
) -> dict[str, Any]:
    """A study's keys, without those that were not given."""
    given = [{key: value for key, value in section.items() if value} for section in (reference, panel, gwas)]
    study: dict[str, Any] = {"name": gwas["name"], "build": build, "reference": given[0], "gwas": [given[2]]}
    if given[1]:
        study |= {"panel": [{"name": "panel"} | given[1]], "gwas": [given[2] | {"panel": "panel"}]}
    return study


@contextmanager
def read_alone(study: Study) -> Iterator[Sumstats]:
    """The study's one GWAS, read outside any build."""
    with tempfile.TemporaryDirectory() as scratch:
        rsids = genotypes.open_sources(study.reference.rsids, Path(scratch))
        gwas = study.gwas[0]
        by_gene = recognise_section(gwas, gwas.file[0]).is_of_genes
        chain = study.chain(gwas.build)
        yield Sumstats(gwas, build=study.build, scratch=Path(scratch), chain=chain, rsids=rsids, by_gene=by_gene)


def add_public_data(given: dict[str, Any], ancestry: str) -> None:
    """Fetch what the study lacks. A panel is a gigabyte a chromosome, so only those with a locus are fetched."""
    if ancestry not in public_data.ANCESTRIES:
        raise InputError(f"--fetch takes the GWAS's ancestry: one of {', '.join(public_data.ANCESTRIES)}.")
    study = validate_study(given, Path.cwd(), "The options")
    if not study.reference.genes:
        given["reference"]["genes"] = public_data.fetch_genes(study.build)
    if not study.panel:
        with read_alone(study) as stats:
            bar = -np.log10(study.gwas[0].threshold)
            chroms = [
                table["chrom"][0].as_py() for table in stats.kept() if table["neg_log10_p"].to_numpy().max() > bar
            ]
        files, people = public_data.fetch_panel(study.build, dict.fromkeys(chroms), ancestry)
        if files:
            given["panel"] = [{"name": f"1000 Genomes {ancestry}", "genotypes": files, "keep": people, "public": True}]
            given["gwas"][0]["panel"] = given["panel"][0]["name"]


def write_study(given: Mapping[str, Any], path: Path) -> None:
    """Write the study file, unless that would undo someone's edits."""
    lines = ["# Add sections to this file, and run `locuslens build` on it."]
    for name, value in given.items():
        if isinstance(value, str):
            lines.append(f"{name} = {_toml(value)}")
            continue
        heading, section = (f"[[{name}]]", value[0]) if isinstance(value, list) else (f"[{name}]", value)
        lines += ["", heading, *(f"{key} = {_toml(entry)}" for key, entry in section.items())]
    text = "\n".join(lines) + "\n"
    if path.exists() and path.read_text("utf-8") != text:
        raise InputError(
            f"{path} exists, with other settings. Build it as it is with `locuslens build {path}`, delete it, "
            "or choose another name with -o."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(entry)}" for key, entry in value.items()) + " }"
    if isinstance(value, list):
        return _toml(value[0]) if len(value) == 1 else f"[{', '.join(map(_toml, value))}]"
    return json.dumps(str(value.absolute()) if isinstance(value, Path) else value, ensure_ascii=False)
