"""LD from the owner's own genotype files, for a panel that the resource does not embed."""

import tempfile
import threading
from pathlib import Path

import numpy as np

from .errors import InputError
from .formats.genotypes import Panel, open_sources
from .genome import Region
from .ld import pack_calls
from .resource import Resource
from .study_file import read_study


class PrivateCalls:
    """A `CallSource` over the panels of a study file."""

    def __init__(self, study_file: Path, resource: Resource) -> None:
        study = read_study(study_file)
        if (
            study.build != resource.about["build"]
            or not {panel.name for panel in study.panel} >= resource.panels.keys()
        ):
            raise InputError(f"{study_file}: {resource.path.name} was not built from it. Give that resource's study.")
        self._scratch, self._lock = tempfile.TemporaryDirectory(), threading.Lock()
        self._panels = {
            panel.name: Panel(
                panel.name, open_sources(panel.genotypes, Path(self._scratch.name)), panel.field, keep=panel.keep
            )
            for panel in study.panel
            if panel.genotypes and not resource.panels.get(panel.name, {}).get("public")
        }

    def __call__(self, panel: str, region: Region, keys: np.ndarray) -> dict[str, bytes]:
        if panel not in self._panels:
            return {}
        with self._lock:  # a reader has one file position
            block = self._panels[panel].read(region)
        return dict(zip(block.variants.keys, pack_calls(block.dosage), strict=True))
