"""A figure as a file, with its source data, a draft caption and the command that redraws it."""

import io
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...data.errors import InputError
from ..catalogue import Catalogue
from ..figures.canvas import Figure, Page, Plot
from ..figures.registry import FIGURES, draw
from ..figures.style import plain
from ..view import View
from .selection import find_view, select_loci

KINDS = ("pdf", "svg", "png")
LIMITS = {"width": (60, 600), "font": (4, 24), "dpi": (36, 1200)}


@dataclass(frozen=True)
class Print:
    """How a figure goes on paper: the width in millimetres and the font size in points."""

    width: float = 180
    font: float = 7
    dpi: float = 300
    rasterise: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"The {name} must be from {low} to {high}, not {getattr(self, name):g}.")
        if self.page.width < 24 * self.font:
            raise InputError(
                f"{self.font:g} pt text is too large for {self.width:g} mm. Widen it, or use a smaller font."
            )

    @property
    def page(self) -> Page:
        return Page(self.width * 72 / 25.4, self.font, printed=True)


@dataclass(frozen=True)
class Export:
    """One figure of one view. In a notebook it shows itself."""

    name: str
    view: View
    settings: Print
    plot: Plot
    catalogue: Catalogue

    @classmethod
    def of(cls, catalogue: Catalogue, name: str, view: View, settings: Print) -> "Export":
        return cls(name, view, settings, draw(name, catalogue, view, settings.page), catalogue)

    @property
    def caption(self) -> str:
        return self.plot.caption

    @property
    def stem(self) -> str:
        """A file name that is safe on every system."""
        parts = [self.view.subject or self.view.get("trait"), "" if self.name == "locus" else self.name]
        return re.sub(r"[^\w.-]+", "_", "-".join(filter(None, parts)), flags=re.ASCII).lstrip(".-")[:150] or "figure"

    def command(self, kind: str = "pdf") -> str:
        settings = self.settings
        address = self.view.href if self.view.subject else f"/{self.view.href.removeprefix('./')}"
        words = [
            "locuslens",
            "plot",
            self.catalogue.path.name,
            address,
            "-o",
            f"{self.stem}.{kind}",
            "--figure",
            self.name,
        ]
        words += ["--width", f"{settings.width:g}mm", "--font", f"{settings.font:g}", "--dpi", f"{settings.dpi:g}"]
        return shlex.join(words + ["--rasterise"] * settings.rasterise)

    def image(self, kind: str) -> bytes:
        from .render import render

        if kind not in KINDS:
            raise InputError(f'A figure cannot be saved as "{kind}". End the name with .pdf, .svg or .png.')
        return render(self.plot.figure, kind, dpi=self.settings.dpi, rasterise=self.settings.rasterise)

    def source_data(self) -> bytes:
        from .tables import source_table, write_text

        table, file = source_table(self.plot), io.BytesIO()
        write_text([table], table.schema, file)
        return file.getvalue()

    def notes(self, kind: str = "pdf") -> str:
        return f"{self.caption}\n\nTo redraw it:\n{self.command(kind)}\n"

    def save(self, path: str | Path, *, extras: bool = True) -> None:
        """Write the figure, and beside it NAME.source.tsv and NAME.caption.txt."""
        Path(path).write_bytes(self.image(Path(path).suffix[1:].lower()))
        if extras:
            self.save_extras(Path(path))

    def save_extras(self, path: Path) -> None:
        path.with_suffix(".source.tsv").write_bytes(self.source_data())
        path.with_suffix(".caption.txt").write_text(self.notes(path.suffix[1:].lower()), "utf-8")

    def to_plotly(self) -> Any:
        """The same figure as an interactive `plotly.graph_objects.Figure`, at screen size."""
        from plotly.graph_objects import Figure as Interactive

        figure = draw(self.name, self.catalogue, self.view, Page(printed=True)).figure
        meta = figure["layout"]["meta"]
        for trace in figure["data"]:
            if "customdata" in trace:
                trace["hovertext"] = [
                    plain(f"{meta['names'][at] or ''} {meta['keys'][at]}") for at in trace["customdata"]
                ]
        return Interactive(figure)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.image("png"), {"width": round(self.settings.width * 4.5)}


def chosen_views(
    catalogue: Catalogue, names: Sequence[str], *, trait: str | None, every: bool, figure: str | None
) -> list[View]:
    if every:
        return [
            View("locus", locus) for locus in select_loci(catalogue, names, [trait] if trait else [], with_signal=True)
        ]
    if not names and (figure not in FIGURES or FIGURES[figure].needs_locus):
        raise InputError("Name a locus, gene, rsID or region, or pass --all, or a --figure of the whole study.")
    return [find_view(catalogue, name, trait=trait) for name in names or ["/"]]


def save_views(
    catalogue: Catalogue,
    views: Sequence[View],
    target: Path,
    *,
    figure: str | None,
    settings: Print,
    kind: str,
    extras: bool,
) -> list[str]:
    """One file, one PDF of many pages, or a folder of files. Returns what to tell the user."""
    suffix, skipped, drawn = target.suffix[1:].lower(), [], []

    def exports() -> Iterator[Export]:
        for view in views:
            try:
                drawn.append(view.subject)
                yield Export.of(catalogue, figure or default_figure(view), view, settings)
            except InputError as lack:
                skipped.append(f"Skipped {drawn.pop()}: {lack}")
                if len(skipped) == len(views):
                    raise

    def pages() -> Iterator[Figure]:
        for export in exports():
            if extras:
                target.with_suffix(".source").mkdir(exist_ok=True)
                export.save_extras(target.with_suffix(".source") / f"{export.stem}.pdf")
            yield export.plot.figure

    if not suffix or target.is_dir():
        target.mkdir(parents=True, exist_ok=True)
        for export in exports():
            export.save(target / f"{export.stem}.{kind}", extras=extras)
    elif len(views) == 1:
        next(exports()).save(target, extras=extras)
    elif suffix == "pdf":
        from .render import render_pages

        render_pages(pages(), file := io.BytesIO(), dpi=settings.dpi, rasterise=settings.rasterise)
        target.write_bytes(file.getvalue())
    else:
        raise InputError(f"{target}: several figures need a folder or a .pdf.")
    return [
        *skipped,
        f"Wrote {target}: {drawn[0] or figure or 'the study' if len(drawn) == 1 else f'{len(drawn):,} loci'}.",
    ]


def parse_width(text: str) -> float:
    """Millimetres, from text such as 180mm, 8.9 cm or 7in."""
    if not (match := re.fullmatch(r"(?i)\s*(\d+(?:\.\d+)?)\s*(mm|cm|in)?\s*", text)):
        raise InputError(f'"{text}" is not a width. Write it like 180mm.')
    return float(match[1]) * {"mm": 1, "cm": 10, "in": 25.4}[(match[2] or "mm").lower()]


def default_figure(view: View) -> str:
    name = {"": "manhattan", "priorities": "funnel", "methods": "changes"}.get(view.page, view.page)
    return name if name in FIGURES else "locus"
