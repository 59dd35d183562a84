"""The Export page: a figure at its printed size, with everything that goes with it."""

from ..catalogue import Catalogue
from ..export.figures import KINDS, LIMITS, Export, Print
from ..figures.registry import FIGURES
from ..view import View
from . import html
from . import widgets as w
from .widgets import Node, Screen

_PRESETS = {"180": "180 mm, two columns", "89": "89 mm, one column"}


def export_of(catalogue: Catalogue, view: View) -> Export:
    sizes = {name: view.number(name, getattr(Print, name), *limits) for name, limits in LIMITS.items()}
    return Export.of(
        catalogue,
        view.get("figure"),
        View.parse(view.get("of")),
        Print(**sizes, rasterise=view.get("dense") == "raster"),
    )


def export_page(screen: Screen) -> list[Node]:
    view, export = screen.view, export_of(screen.catalogue, screen.view)
    settings, query = export.settings, view.href.partition("?")[2]
    boxes = [
        w.text_box(name, label, f"{getattr(settings, name):g}", show_label=True)
        for name, label in [("width", "Width, mm"), ("font", "Font, pt"), ("dpi", "Image dpi")]
    ]
    controls = [
        w.choices(screen, "", "width", _PRESETS, f"{settings.width:g}"),
        w.form(view, *boxes, html.Button("Apply", className="button"), kind="bar sizes"),
        w.choices(
            screen,
            "Dense points",
            "dense",
            {"vector": "Vector", "raster": "Image"},
            view.choice("dense", ["vector", "raster"]),
        ),
    ]
    files = [
        html.A(kind.upper(), href=f"figure/{kind}?{query}", download="", className="button main") for kind in KINDS
    ]
    files += [
        html.A(words, href=f"figure/{kind}?{query}", download="", className="button")
        for kind, words in [("tsv", "Source data"), ("txt", "Caption")]
    ]
    preview = html.Img(
        src=f"figure/preview?{query}",
        alt=export.caption,
        className="preview",
        style={"width": f"{settings.width * 5.2:.0f}px"},
    )
    back = html.A("‹ Back", href=export.view.href, className="button")
    return [
        html.Div([back, html.H1(f"Export: {FIGURES[export.name].title}")], className="bar"),
        w.card(
            "The figure",
            "PDF and SVG are vector, with editable text. The preview is enlarged.",
            html.Div(controls, className="bar"),
            preview,
            tools=files,
        ),
        w.side_by_side(
            w.card("Draft caption", "It carries the figure's warnings.", html.P(export.caption, className="prose")),
            w.card("To redraw it", "Run this beside the resource, also after a rebuild.", html.Pre(export.command())),
        ),
    ]
