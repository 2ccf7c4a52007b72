"""The grader's side of the warm parent: starting it, and asking it for kernels."""

import json
import os
import pkgutil
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import layerwise.figures
from layerwise_grader.assignment import Released
from layerwise_grader.errors import UserError
from layerwise_grader.settings import Grading

_INHERITED = ("HOME", "LANG", "LC_ALL", "TZ", "PYTHONPATH", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")
_THREADS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "TF_NUM_INTRAOP", "TF_NUM_INTEROP")
_ENVIRONMENT = {f"{name}_THREADS": "1" for name in _THREADS} | {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), "/usr/local/bin", os.defpath]),
    "NBGRADER_EXECUTION": "autograde",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "CUDA_VISIBLE_DEVICES": "-1",
    "PIP_NO_INDEX": "1",
    "PYTHONBREAKPOINT": "0",
    "PYTHONUTF8": "1",
    "USER": "student",
}
_WARM_UP = [  # what each kernel would otherwise load on first use; these leave no name behind
    "%matplotlib inline",
    "__import__('matplotlib.pyplot').pyplot.subplot(title='$z$').plot([0]);",
    "(lambda: 1 / 0)()",
]
_DIGITS = "__import__('layerwise.data').data.load_mnist({!r}, 1);"


class NurseryError(UserError):
    """Kernels cannot be started, through no fault of a student's."""


class Nursery:
    """Forks a fresh kernel for each hand-in. It starts the parent when it is first needed."""

    def __init__(self, settings: Grading, secrets: list[Path], notebooks: list[Released]) -> None:
        instructors_code = "\n".join(released.code for released in notebooks)
        self.scratch = Path(tempfile.mkdtemp(prefix="layerwise-")).resolve()
        figures = pkgutil.iter_modules(layerwise.figures.__path__, "layerwise.figures.")
        imports = ["layerwise.lazy", *(module.name for module in figures)]
        imports += ["tensorflow", "keras"] * any(
            word in instructors_code for word in ("tf.", "tensorflow", "keras")
        )
        digits = [s for s in ("train", "test") if f'load_mnist("{s}"' in instructors_code]
        self._settings = {
            "imports": imports,
            "warm_up": _WARM_UP + [_DIGITS.format(split) for split in digits],
            "memory": settings.memory,
            "confined": settings.confine,
            "readable": [str(Path(path).expanduser().resolve()) for path in settings.readable],
            "secrets": [str(path.resolve()) for path in [*secrets, self.scratch]],
        }
        self._control, self._far_end = socket.socketpair()
        self._lock = threading.Lock()
        self._parent: subprocess.Popen[bytes] | None = None

    def spawn(self, folder: Path, *sockets: int) -> int:
        return self._ask(os.fsencode(folder), sockets)

    def end(self, process: int) -> int:
        """Kill a kernel and all that it started. Returns its exit status."""
        return self._ask(str(process).encode(), ())

    def failure(self) -> NurseryError:
        log = self.scratch / "log"
        lines = log.read_text(errors="replace").splitlines() if log.exists() else []
        return NurseryError(f"A kernel could not be started: {' '.join(lines[-1:])}")

    def close(self) -> None:
        self._control.shutdown(socket.SHUT_RDWR)
        with self._lock:
            self._control.close()
            self._far_end.close()
        if self._parent:
            self._parent.wait()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _ask(self, message: bytes, sockets: tuple[int, ...]) -> int:
        with self._lock:
            try:
                self._parent = self._parent or self._start()
                socket.send_fds(self._control, [message], sockets)
                return int(self._control.recv(32))
            except (OSError, ValueError):
                raise self.failure() from None

    def _start(self) -> subprocess.Popen[bytes]:
        (self.scratch / "settings.json").write_text(json.dumps(self._settings))
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        with self._far_end as far_end, (self.scratch / "log").open("wb") as log:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.parent", str(far_end.fileno())],
                cwd=self.scratch,
                env=environment | _ENVIRONMENT | {"IPYTHONDIR": str(self.scratch)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                pass_fds=[far_end.fileno()],
                start_new_session=True,  # so that it lives to clean up after a killed grader
            )
