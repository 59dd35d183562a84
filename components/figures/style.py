"""Colours and type. The hues are Okabe and Ito's where they can be, which colour-blind readers can tell apart."""

from html import escape

FONTS = ("Arial", "Liberation Sans", "Helvetica", "DejaVu Sans")
INK, MUTED, RULE, FAINT = "#1f2933", "#5f6b7a", "#9aa5b1", "#e4e7eb"
ACCENT, WARNING, REFERENCE = "#1d5fa8", "#b3261e", "#7b2fbe"
UNKNOWN_LD, UNLINKED, RECOMBINATION = "#b5b5b5", "#c3d0e3", "#8fb3d9"
R2_COLOURS = ("#2b4590", "#6cb7e3", "#2ca77a", "#f2a72e", "#d62f27")
_SIGNALS = (
    "#0072b2",
    "#009e73",
    "#e69f00",
    "#d55e00",
    "#cc79a7",
    "#8c6d31",
    "#56b4e9",
    "#6a51a3",
    "#637939",
    "#475569",
)
_METHODS = {"stepwise": "#e69f00", "all_but_one": "#0072b2", "susie": "#d55e00", "abf": "#009e73"}
NLP = "−log₁₀ p"


def signal_colour(hue: int) -> str:
    return _SIGNALS[hue % len(_SIGNALS)]


def method_colour(method: str) -> str:
    return _METHODS.get(method) or _SIGNALS[4 + sum(method.encode()) % 6]


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white."""
    return "#" + "".join(f"{round(255 - strength * (255 - int(colour[at : at + 2], 16))):02x}" for at in (1, 3, 5))


def plain(text: str) -> str:
    """Text that Plotly shows as it is, rather than as markup."""
    return escape(text, quote=False)


def text_width(text: str, size: float) -> float:
    """Enough for the widest of the fonts, so that labels placed by it clear each other in any."""
    widths = (
        0.33
        if c in " .,:;'|!()ijlftI-"
        else 0.95
        if c in "mwMW%@" or ord(c) > 0x2E80
        else 0.72
        if c.isupper()
        else 0.62
        for c in text
    )
    return size * sum(widths)


def shorten(text: str, size: float, width: float) -> str:
    while len(text) > 2 and text_width(text, size) > width:
        text = text[: min(len(text) - 2, int(width / (0.3 * size)))] + "…"
    return text


def wrap(text: str, size: float, width: float) -> list[str]:
    lines = [""]
    for word in text.split():
        if lines[-1] and text_width(f"{lines[-1]} {word}", size) > width:
            lines.append("")
        lines[-1] = f"{lines[-1]} {shorten(word, size, width)}".strip()
    return lines
