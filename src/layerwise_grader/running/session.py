"""One life of a student's kernel and its examiner, under a watchdog."""

import errno
import math
import os
import socket
import threading
import time
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Self

import psutil

from layerwise.diagnose import OUT_OF_MEMORY
from layerwise_grader.running.nursery import Nursery, NurseryError
from layerwise_grader.running.remote import Peer

MAX_PROCESSES, MAX_THREADS, MAX_FILES, MAX_DISK = 32, 512, 20_000, 2**30
MAX_REPLY = 8 * 2**20
TOO_SLOW = "the code ran past the time limit: look for a loop that never ends"
TOO_MANY = "the code started too many processes or threads"
DISK_FULL = "the code wrote too much to disk"
CRASHED = "the code crashed Python or made it exit"


class Died(Exception):
    """The kernel is gone. The message is the cause, for the student."""


class Session:
    def __init__(self, nursery: Nursery, memory: int, folder: Path, examiners: Path | None) -> None:
        self.nursery, self.memory, self.folder = nursery, memory, folder
        self.peers: list[Peer] = []
        self.pids: list[int] = []
        self.statements = 0  # that the current cell has begun
        self.student = self._spawn(folder)
        shared = self.student.connection.fileno()  # the grader and the examiner take turns on it
        self.examiner = self._spawn(examiners, shared) if examiners else None
        self._cause, self._stop_at, self._over = "", math.inf, threading.Event()
        self._lock = threading.RLock()
        self._watchdog = threading.Thread(target=self._watch, daemon=True)
        self.begin(math.inf, math.inf)

    def __enter__(self) -> Self:
        try:
            for peer in self.peers:
                self.ask(peer, "take_outputs")
        except Died:
            raise self.nursery.failure() from None
        self._baseline = self._usage()[0]  # the libraries, which all kernels share
        self._watchdog.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._end("")
        self._watchdog.join()
        for peer in self.peers:
            peer.connection.close()

    def begin(self, seconds: float, stop_at: float) -> None:
        """Start the clock for a cell, which may begin no more than stop_at statements."""
        self.statements, self._stop_at = 0, stop_at
        self._timer = seconds, time.monotonic(), *self._scheduling()

    def elapsed(self) -> float:
        """The cell's time so far, less what it spent waiting for a core on a busy machine."""
        _, start, running, waiting = self._timer
        wall, (now_running, now_waiting) = time.monotonic() - start, self._scheduling()
        return max(wall - (now_waiting - waiting), min(wall, now_running - running), wall / 20)

    def ask(self, peer: Peer, service: str, *args: Any) -> Any:
        try:
            return peer.request(service, *args)
        except (Exception, SystemExit):  # whatever a broken kernel sent, or failed to send
            raise self.death() from None

    def death(self) -> Died:
        self._end("")
        return Died(self._cause)

    def _spawn(self, folder: Path, *others: int) -> Peer:
        near, far = Pipe()
        with far:
            self.pids.append(self.nursery.spawn(folder, far.fileno(), *others))
        self.peers.append(Peer(near, {"may_run": self._may_run}, max_message=MAX_REPLY))
        return self.peers[-1]

    def _may_run(self) -> bool:
        self.statements += 1
        return self.statements <= self._stop_at

    def _end(self, cause: str) -> None:
        with self._lock:
            if self._over.is_set():
                return
            self._over.set()
            try:
                statuses = [self.nursery.end(pid) for pid in self.pids]
                self._cause = cause or (OUT_OF_MEMORY if errno.ENOMEM in statuses else CRASHED)
            finally:
                for peer in self.peers:  # wakes whoever is reading, whoever else holds the far end
                    end = socket.socket(fileno=os.dup(peer.connection.fileno()))
                    with end, suppress(OSError):
                        end.shutdown(socket.SHUT_RDWR)

    def _watch(self) -> None:
        while not self._over.wait(0.05):
            if (cause := self._breach()) is not None:
                with suppress(NurseryError):  # the nursery's failure reaches the main thread too
                    self._end(cause)

    def _breach(self) -> str | None:
        memory, processes, threads = self._usage()
        if self.elapsed() > self._timer[0]:
            return TOO_SLOW
        if processes > MAX_PROCESSES or threads > MAX_THREADS:
            return TOO_MANY
        if memory - self._baseline > self.memory:
            return OUT_OF_MEMORY
        return DISK_FULL if _is_full(self.folder) else None

    def _usage(self) -> tuple[int, int, int]:
        """The memory, processes and threads of both kernels and all that they started."""
        memory = processes = threads = 0
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getpgid(pid) in self.pids:
                    processes += 1
                    threads += (process := psutil.Process(pid)).num_threads()
                    memory += process.memory_info().rss
        return memory, processes, threads

    def _scheduling(self) -> tuple[float, float]:
        """Seconds on a core, and waiting for one. Only Linux says; elsewhere both stay 0."""
        running = waiting = 0
        for pid in self.pids:
            with suppress(OSError):
                for thread in Path(f"/proc/{pid}/task").iterdir():
                    on_core, queued, _ = (thread / "schedstat").read_bytes().split()
                    running, waiting = running + int(on_core), waiting + int(queued)
        return running / 1e9, waiting / 1e9


def _is_full(folder: Path) -> bool:
    files = size = 0
    for root, folders, names in os.walk(folder):
        files += len(folders) + len(names)
        if files > MAX_FILES or root.count(os.sep) > 100:
            return True
        for name in names:
            with suppress(OSError):
                size += Path(root, name).lstat().st_size
    return size > MAX_DISK
