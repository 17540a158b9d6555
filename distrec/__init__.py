"""Find every instance of your objects in a large image collection, from one picture each.

>>> library = distrec.Library.load("models")
>>> for instance in distrec.recognize("scene.jpg", library):
...     print(instance.model, instance.x, instance.y, instance.angle_deg)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from distrec.core.errors import DistrecError
from distrec.version import __version__

if TYPE_CHECKING:
    from distrec.api import Library, recognize, run
    from distrec.results.calibration import Calibration
    from distrec.results.detections import Detections
    from distrec.results.instance import Instance
    from distrec.store.reader import Run, open_run

__all__ = [
    "Calibration",
    "Detections",
    "DistrecError",
    "Instance",
    "Library",
    "Run",
    "__version__",
    "open_run",
    "recognize",
    "run",
]

# Imported on first use, so that the command line starts without NumPy, Numba, Dask and Zarr.
_MODULE_OF = {
    "Calibration": "distrec.results.calibration",
    "Detections": "distrec.results.detections",
    "Instance": "distrec.results.instance",
    "Library": "distrec.api",
    "Run": "distrec.store.reader",
    "open_run": "distrec.store.reader",
    "recognize": "distrec.api",
    "run": "distrec.api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'distrec' has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
