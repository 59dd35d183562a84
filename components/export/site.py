"""One HTML file that needs neither Python nor a network, made of the dashboard's own figures and tables.

Each locus is compressed on its own and unpacked when it is opened, so that the file opens at once whatever its size.
"""

import gzip
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from ...data.errors import InputError
from ...data.locus_data import LocusData
from .. import wording
from ..catalogue import Catalogue
from ..figures.canvas import Figure, Page
from ..figures.locus import FORMS, locus_figure, locus_title
from ..methods_text import methods_paragraph
from ..pages import widgets
from ..pages.loci import loci_table, searchable
from ..pages.locus import header
from ..pages.locus_evidence import gene_cards
from ..pages.locus_sets import members_card, signals_card
from ..pages.study import inputs_card
from ..view import View
from ..wire import CONFIG

MAX_LOCI = 2000
_PAGE = Page(width=1180)
_TEMPLATE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; \
style-src 'unsafe-inline'; img-src data: blob:">
<title>{name} · LocusLens</title><link rel="icon" href="data:,"><style>{style}</style></head>
<body class="shared"><header class="top"><a class="brand" href="#">LocusLens</a><span class="study">{name}</span>{badge}
<nav><a href="#">Loci</a><a href="#about">About this file</a></nav>
<label class="box search"><span class="unseen">Search</span><input id="search" placeholder="Gene, rsID or
trait"></label></header>
<main><div id="list">{listing}<p id="none" class="empty" hidden>No locus matches.</p></div><div id="about"
hidden>{about}</div>
<div id="locus" hidden><div id="head"></div><section class="card"><div id="choices" class="bar"></div>
<p class="how">Hover for a variant's name. Drag to zoom, and double-click to zoom out.</p><div
id="plot"></div></section>
<div id="tables"></div></div></main>
{payloads}
<script>{script}</script></body></html>
"""


def write_site(catalogue: Catalogue, loci: Sequence[str], path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: end the name with .html.")
    if len(loci) > MAX_LOCI:
        raise InputError(
            f"That is {len(loci):,} loci, and one file takes {MAX_LOCI:,}. Choose some with --trait or --loci."
        )
    screen, assets = (
        widgets.Screen(catalogue, View(), _PAGE.width, static=True),
        files("locuslens.components") / "assets",
    )
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    payloads, words = [_payload("plotly", plotly)], []
    for at, name in enumerate(loci):
        locus = catalogue.locus(name)
        payloads.append(_payload(f"locus-{at}", _json(_locus(screen, locus))))
        members = [f"{m['rsid'] or ''} {key}" for signal in locus.shown for key, m in signal["members"].items()]
        words.append(" ".join([searchable(catalogue.loci[name]), locus.row["trait"], *members]).lower())
    payloads.append(_payload("index", _json({"loci": list(loci), "words": words, "config": CONFIG})))
    rows = loci_table(screen, [catalogue.loci[name] for name in loci], with_trait=True)
    page = _TEMPLATE.format(
        name=escape(catalogue.about["name"]),
        style=(assets / "style.css").read_text("utf-8"),
        badge='<span class="chip warn">Simulated data</span>' * catalogue.simulated,
        listing=to_html(
            widgets.card("Loci", "Signals and set size are those of the method shown first.", rows), set(loci)
        ),
        about=to_html(_about(screen, loci), set()),
        payloads="\n".join(payloads),
        script="\n".join((assets / name).read_text("utf-8") for name in ("figures.js", "share.js")),
    )
    path.write_text(page, "utf-8")


def to_html(node: Any, loci: set[str]) -> str:
    """Dash's HTML components as text. Only links to these loci stay links."""
    if node is None or isinstance(node, str | int | float):
        return escape("" if node is None else str(node))
    if isinstance(node, list | tuple):
        return "".join(to_html(child, loci) for child in node)
    tag, props = node["type"].lower(), node["props"]
    attributes = {"class": props.get("className"), "title": props.get("title"), "scope": props.get("scope")}
    attributes["style"] = ";".join(f"{key}:{value}" for key, value in props.get("style", {}).items())
    if tag == "a":
        view = View.parse(props["href"])
        tag, attributes["href"] = (
            ("a", f"#{view.subject}") if view.subject in loci and not view.query else ("span", None)
        )
    opening = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items() if value)
    return f"<{tag}{opening}>{to_html(props.get('children'), loci)}</{tag}>"


def _about(screen: widgets.Screen, loci: Sequence[str]) -> list[Any]:
    catalogue = screen.catalogue
    traits = list(dict.fromkeys(catalogue.loci[name]["trait"] for name in loci))
    contents = [
        ("Loci", f"{len(loci):,}, of {wording.listed(traits)}"),
        ("It holds", "each locus's p-values, sets, tiers, genes and warnings, and LD with its leads in five bins"),
        ("It does not hold", "genotypes, any value of an individual, sample ids or folder names"),
        ("Built", f"{catalogue.about['built']}, on {catalogue.about['build']}"),
        ("Software", ", ".join(f"{key} {value}" for key, value in catalogue.software.items())),
    ]
    others = catalogue.traits.keys() - set(traits)
    return [
        widgets.card(
            "About this file", "Written by LocusLens. It asks nothing of the network.", widgets.facts(contents)
        ),
        widgets.card("Methods", "How the results were made.", methods_paragraph(catalogue, traits)),
        inputs_card(screen, without=others),
    ]


def _locus(screen: widgets.Screen, locus: LocusData) -> dict[str, Any]:
    view = View("locus", locus.id)
    screen = widgets.Screen(screen.catalogue, view, screen.width, static=True)
    views = {}
    if len(locus.keys):
        views["Marginal"] = view
        if len(locus.shown) > 1:
            views = {f"LD with signal {signal['signal']}": view.but(ref=signal["variant"]) for signal in locus.shown}
        views |= {"By signal": view.but(colour="signal")} if locus.shown else {}
        views |= {FORMS[form]: view.but(form=form) for form in FORMS if len(locus.signals.get(form, [])) > 1}
    pool: dict[bytes, int] = {}  # most traces are the same in every view
    figures = {name: _pooled(locus_figure(screen.catalogue, each, _PAGE).figure, pool) for name, each in views.items()}
    methods = dict.fromkeys(method for method in (locus.row["method"], "all_but_one") if locus.signals.get(method))
    tables = [signals_card(screen, locus), *(members_card(screen, locus, method) for method in methods)]
    tables += gene_cards(screen, locus) if locus.trait["kind"] == "gwas" else []
    return {
        "title": locus_title(locus), "head": to_html(header(screen, locus), set()), "tables": to_html(tables, set()),
        "views": figures, "traces": [orjson.Fragment(trace) for trace in pool], "chrom": locus.region.chrom,
        # Columns of small differences compress far better than the keys do.
        "steps": np.diff(locus.pos, prepend=0), "alleles": [":".join(["", *key.split(":")[2:]]) for key in locus.keys],
        "names": locus.rsids.tolist(),
    }  # fmt: skip


def _pooled(figure: Figure, pool: dict[bytes, int]) -> dict[str, Any]:
    def compact(trace: dict[str, Any]) -> dict[str, Any]:
        if "customdata" not in trace:
            return trace | {"x": np.round(trace["x"], 1), "y": np.round(trace["y"], 3)}
        digits = 2 if trace["type"] == "scattergl" else 3
        rest = {key: value for key, value in trace.items() if key not in ("x", "customdata")}
        return rest | {"steps": np.diff(trace["customdata"], prepend=0), "y": np.round(trace["y"], digits)}

    traces = [pool.setdefault(_json(compact(trace)), len(pool)) for trace in figure["data"]]
    return {"traces": traces, "layout": {key: value for key, value in figure["layout"].items() if key != "meta"}}


def _json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY, default=lambda array: array.tolist())


def _payload(name: str, content: bytes) -> str:
    packed = b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()
    return f'<script type="application/gzip" id="{name}">{packed}</script>'
