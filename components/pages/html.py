"""Dash's HTML components in their plain form: `html.Div(children, **props)` gives the dict that Dash would send.

A page has hundreds, and building each as a Python component takes a fifth of its time.
"""

from collections.abc import Callable
from typing import Any


def __getattr__(tag: str) -> Callable[..., dict[str, Any]]:
    if not tag[0].isupper():
        raise AttributeError(tag)

    def element(children: Any = None, **props: Any) -> dict[str, Any]:
        return {"type": tag, "namespace": "dash_html_components", "props": {"children": children, **props}}

    return element
