"""The warm parent of every kernel. It imports the slow libraries once, and never sees a notebook.

`Nursery` starts it as `python -m`. It ends, and ends its children, when the grader's socket closes.
"""

import builtins
import errno
import gc
import importlib
import json
import os
import shutil
import signal
import socket
import sys
import sysconfig
import tempfile
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from layerwise_grader.running import confine
from layerwise_grader.running.kernel import Kernel
from layerwise_grader.running.remote import CALLS, HANDLES, Peer


class StudentNames(dict[str, Any]):
    """The examiner's built-ins, behind which lie the student's names."""

    def __init__(self, student: Peer) -> None:
        super().__init__(vars(builtins))
        self.student = student

    def __missing__(self, name: str) -> Any:
        self[name] = self.student.request("lookup", name)  # kept for the hidden half of the test
        return self[name]


def serve(kernel: Kernel, to_grader: Connection, to_student: Connection | None = None) -> None:
    """Be a student's kernel or, given a connection to one, its examiner."""
    services = {name: getattr(kernel, name) for name in Kernel.SERVICES}
    if to_student:
        student = Peer(to_student, CALLS)

        def remember(key: int) -> None:
            kernel.user_ns["__builtins__"] = StudentNames(student)
            kernel.remember(key)

        services["remember"] = remember
    else:
        services |= HANDLES | {"lookup": kernel.user_ns.__getitem__}
    grader = Peer(to_grader, services, is_student=not to_student)
    kernel.may_run = lambda: grader.request("may_run")
    sys.stdout = sys.stderr = kernel.outputs
    grader.serve()


class Parent:
    def __init__(self, control: socket.socket, settings: dict[str, Any]) -> None:
        self.control, self.memory = control, settings["memory"]
        self.children: set[int] = set()
        gc.disable()  # imports make little garbage, and looking for it is a tenth of their time
        for module in settings["imports"]:
            with suppress(ImportError):  # the notebook will report it
                importlib.import_module(module)
        extra, secrets = ([*map(Path, settings[key])] for key in ("readable", "secrets"))
        self.confinement = confine.Confinement(extra, secrets) if settings["confined"] else None
        self.kernel = Kernel.create()
        for cell in settings["warm_up"]:
            self.kernel.execute(cell)
        self.kernel.execution_count = 1
        gc.freeze()  # or each child's collector would copy every page
        gc.enable()

    def run(self) -> None:
        """A folder with sockets asks for a child and gets its id. An id alone ends that child."""
        while True:
            message, sockets, *_ = socket.recv_fds(self.control, 4096, 2)
            if not message:
                return
            if not sockets:
                reply = self.end(int(message))
            elif reply := os.fork():
                self.children.add(reply)
            else:
                self.become_child(os.fsdecode(message), sockets)
            for descriptor in sockets:
                os.close(descriptor)
            self.control.send(str(reply).encode())

    def end(self, child: int) -> int:
        self.children.remove(child)
        for kill in (os.kill, os.killpg):
            with suppress(OSError):
                kill(child, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def become_child(self, folder: str, sockets: list[int]) -> NoReturn:
        try:
            self.control.close()
            os.setsid()
            os.chdir(folder)
            os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = folder
            sys.path.insert(sys.path.index(sysconfig.get_path("purelib")), "")  # as ipykernel does
            np.random.seed()
            confine.limit(self.memory)
            if self.confinement:
                self.confinement.apply(Path(folder))
            os.dup2(1, 2)  # from the log, which is shared, to /dev/null
            for descriptor in sockets:
                os.set_inheritable(descriptor, False)
            serve(self.kernel, *map(Connection, sockets))
        except MemoryError:
            os._exit(errno.ENOMEM)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)


if __name__ == "__main__":
    scratch = Path.cwd()
    settings = json.loads((scratch / "settings.json").read_bytes())
    parent = Parent(socket.socket(fileno=int(sys.argv.pop())), settings)
    try:
        with suppress(ConnectionError):
            parent.run()
    finally:
        for child in list(parent.children):
            parent.end(child)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)  # unloading TensorFlow politely takes a second
