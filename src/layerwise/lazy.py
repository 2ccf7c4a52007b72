"""TensorFlow, imported quietly and only when a lesson first uses it."""

import importlib
import logging
import os
from types import ModuleType
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")
logging.getLogger("tensorflow").addFilter(lambda record: record.levelno >= logging.ERROR)


class _LazyModule(ModuleType):
    # importlib's LazyLoader would sit in sys.modules, where any tool that scans them loads it.
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name != "__version__":  # IPython probes for such names
            raise AttributeError(name)
        return getattr(importlib.import_module(self.__name__), name)

    def __dir__(self) -> list[str]:
        return dir(importlib.import_module(self.__name__))


tf: Any = _LazyModule("tensorflow")
