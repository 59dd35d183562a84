"""`python app.py [RESOURCE]` serves a resource, or the demo. It takes the options of `locuslens serve`.

For a WSGI server the entry is `locuslens.app:server`, with LOCUSLENS_RESOURCE and LOCUSLENS_TOKEN set.
"""

import os
import sys
from typing import Any


def __getattr__(name: str) -> Any:
    if name != "server":
        raise AttributeError(name)
    from locuslens.components.catalogue import Catalogue
    from locuslens.components.serve import choose_token
    from locuslens.components.server import create_app

    # Each worker would make up a token of its own, so it has to be given.
    if not (os.environ.get("LOCUSLENS_RESOURCE") and os.environ.get("LOCUSLENS_TOKEN")):
        raise SystemExit("Set LOCUSLENS_RESOURCE to a resource, and LOCUSLENS_TOKEN to a long random text.")
    catalogue, token = Catalogue(os.environ["LOCUSLENS_RESOURCE"]), choose_token(os.environ["LOCUSLENS_TOKEN"])
    globals()["server"] = create_app(catalogue, token=token, prefix=os.environ.get("LOCUSLENS_PREFIX", "/")).server
    return globals()["server"]


if __name__ == "__main__":
    try:
        from locuslens.cli import main
    except ModuleNotFoundError:
        raise SystemExit(
            "LocusLens is not installed for this Python. Run `make install`, then .venv/bin/python app.py"
        ) from None
    has_resource = len(sys.argv) > 1 and not sys.argv[1].startswith("-")
    main(["serve" if has_resource else "demo", *sys.argv[1:]])
