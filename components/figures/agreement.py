"""The methods across the whole study."""

import numpy as np

from ...data.errors import InputError
from ...data.flags import method_label
from ...data.resource import Arrays
from ..catalogue import Catalogue
from ..view import View
from ..wording import simulated
from .canvas import Axis, Canvas, Page, Plot
from .comparison import draw_upset, method_pair
from .style import ACCENT, RULE, WARNING, tint

OF_TRAIT = "($1 = '' OR trait = $1)"


def chosen_trait(catalogue: Catalogue, view: View) -> str:
    """A trait's name, or "" for all."""
    return view.choice("trait", ["", *catalogue.trait_names])


def study_shifts(catalogue: Catalogue, view: View) -> Arrays:
    return catalogue.arrays(
        f"FROM shifts WHERE {OF_TRAIT} AND trusted AND percent IS NOT NULL", chosen_trait(catalogue, view)
    )


def effect_changes(catalogue: Catalogue, view: View, page: Page) -> Plot:
    shifts = study_shifts(catalogue, view)
    if not len(shifts["percent"]):
        raise InputError("No locus has two or more trusted signals by both stepwise and all-but-one.")
    canvas = Canvas(page, title="From stepwise to all-but-one")
    groups = [
        ("overlaps another signal", ACCENT, shifts["overlapping"]),
        ("does not", tint(ACCENT, 0.35), ~shifts["overlapping"]),
    ]
    canvas.legend([(f"{name} ({rows.sum():,})", colour, "square") for name, colour, rows in groups])
    delta = np.abs(shifts["all_but_one_beta"]) - np.abs(shifts["stepwise_beta"])
    measures = [
        ("Change in effect (%)", shifts["percent"], 50.0),
        ("Change in |β|", delta, float(f"{np.nanquantile(np.abs(np.append(delta, 1e-3)), 0.9):.1g}")),
        ("Change in set size", shifts["all_but_one_size"] - shifts["stepwise_size"], 10.0),
    ]
    across = 3 if page.width > 55 * page.font else 1
    for start in range(0, 3, across):
        top, columns = canvas.y + 0.5 * canvas.em, []
        for at, (title, values, limit) in enumerate(measures[start : start + across]):
            step = limit / 10
            edges = (np.arange(-10, 12) - 0.5) * step
            counts = [
                np.histogram(np.clip(values[rows & ~np.isnan(values)], -limit, limit), edges)[0] for *_, rows in groups
            ]
            axis = Axis(
                edges[0], edges[-1], title, ticks=[-limit, 0, limit], labels=[f"≤−{limit:g}", "0", f"≥{limit:g}"]
            )
            columns.append(canvas.column(axis, share=(at / across, (at + 1) / across), right=1.6))
            panel = canvas.panel(
                columns[-1], Axis(0, 1.05 * max(1, (counts[0] + counts[1]).max()), "Signals"), 10, top=top, title=title
            )
            panel.boxes(edges[:-1] + step / 12, edges[1:] - step / 12, 0, counts[0], groups[0][1])
            panel.boxes(edges[:-1] + step / 12, edges[1:] - step / 12, counts[0], (counts[0] + counts[1]), groups[1][1])
            canvas.source.append(
                {
                    "panel": title,
                    "series": np.where(shifts["overlapping"], "overlapping", "apart"),
                    "label": shifts["locus"],
                    "x": values,
                }
            )
        canvas.close_columns(*columns)
    caption = (
        f"What conditioning on all other leads changes for {len(delta):,} stepwise signals, leaving out each locus's "
        "last. The outer bars collect all larger changes."
    )
    return canvas.finish(caption, warnings=simulated(catalogue.simulated))


def set_sizes(catalogue: Catalogue, view: View, page: Page) -> Plot:
    """Each pair of sets that share a member."""
    first, second = method_pair(view, catalogue.methods)
    query = (
        f"FROM comparisons WHERE {OF_TRAIT} AND method = $2 AND other_method = $3 AND pairing = "
        "'overlap' AND shared > 0"
    )
    pairs = catalogue.arrays(query, chosen_trait(catalogue, view), first, second)
    if not len(pairs["size"]):
        raise InputError("No trusted set of one of these methods shares a variant with one of the other.")
    canvas, x, y = Canvas(page, title="Sizes of matching sets"), np.log10(pairs["size"]), np.log10(pairs["other_size"])
    highest = max(x.max(), y.max(), 1) + 0.15
    ticks = np.arange(int(highest) + 1)
    axes = [
        Axis(-0.12, highest, f"{method_label(m)[:30]} set size", ticks.tolist(), [f"{10**t:,}" for t in ticks])
        for m in (first, second)
    ]
    likeness = pairs["shared"] / (pairs["size"] + pairs["other_size"] - pairs["shared"])
    groups = [("half or more shared", ACCENT, likeness >= 0.5), ("under half", tint(WARNING, 0.75), likeness < 0.5)]
    canvas.legend([(f"{name} ({rows.sum():,})", colour, "circle") for name, colour, rows in groups])
    column = canvas.column(axes[0])
    panel = canvas.panel(column, axes[1], 15, title="Set sizes")
    panel.line([0, highest], [0, highest], RULE, dash="dash")
    named = canvas.name_points(
        pairs["locus"].tolist(), [catalogue.loci[key]["title"] for key in pairs["locus"]], "locus/"
    )
    for name, colour, rows in groups:
        source = {
            "label": pairs["locus"][rows],
            "x": pairs["size"][rows],
            "y": pairs["other_size"][rows],
            "shared": pairs["shared"][rows],
        }
        panel.points(
            x[rows], y[rows], colour, size=0.42, name=name, keys=named + np.flatnonzero(rows), dense=True, source=source
        )
    canvas.close_columns(column)
    caption = (
        f"Sizes of the sets of {method_label(first)} and {method_label(second)} that share a variant, by the "
        "share of their union that both hold."
    )
    return canvas.finish(caption, warnings=simulated(catalogue.simulated))


def study_upset(catalogue: Catalogue, view: View, page: Page) -> Plot:
    method_pair(view, catalogue.methods)
    groups = catalogue.rows(
        f"""SELECT bits, count(*) AS size FROM (SELECT bit_or(1::BIGINT << (list_position($2::VARCHAR[], method) - 1))
            AS bits
            FROM credible_sets WHERE {OF_TRAIT} AND trusted GROUP BY locus, variant) GROUP BY bits""",
        chosen_trait(catalogue, view),
        catalogue.methods[:60],
    )
    sizes = {
        frozenset(m for at, m in enumerate(catalogue.methods) if (row["bits"] or 0) >> at & 1): row["size"]
        for row in groups
    }
    if not (methods := [method for method in catalogue.methods if any(method in group for group in sizes)]):
        raise InputError("This trait has no trusted set.")
    canvas = Canvas(page, title="Set membership")
    draw_upset(canvas, methods, {group: size for group, size in sizes.items() if group})
    caption = "Members of trusted sets, by the methods that hold them. Not every method is run on every trait."
    return canvas.finish(caption, warnings=simulated(catalogue.simulated))
