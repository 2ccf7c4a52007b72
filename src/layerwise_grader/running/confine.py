"""Shutting a process in, with Landlock, seccomp and resource limits. No privilege is needed."""

import ctypes
import errno
import os
import signal
import socket
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

MIN_LANDLOCK = 3  # Linux 6.2, the first to keep a readable file from being truncated
MAX_FILE_SIZE = 256 * 2**20

_IN_A_PREFIX = "bin lib lib64 share pyvenv.cfg"
_GRADER = "lib/python*/*-packages/layerwise_grader"
_SYSTEM = """/bin /lib /lib64 /etc/alternatives /etc/fonts /etc/ld.so.cache /etc/localtime
/etc/mime.types /etc/os-release /dev/urandom /dev/zero /proc/cpuinfo /proc/meminfo /proc/stat
/sys/devices/system/cpu"""

# The network; leaving the process group, by which a run is ended; other processes' settings;
# and the kernel's stores, which outlive a process or hold memory that is not counted as its own.
_REFUSED = """socket connect io_uring_setup setsid setpgid unshare setpriority ioprio_set
add_key keyctl request_key inotify_add_watch fanotify_mark memfd_create memfd_secret fallocate
shmget shmat shmctl msgget msgsnd msgrcv msgctl semget semop semctl semtimedop mq_open mq_unlink"""
_OWN_PROCESS_ONLY = "prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler"
_SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"
# The commands that would have a file's events signal another process.
_SET_OWNER = ("fcntl", 8), ("fcntl", 15), ("ioctl", 0x8901), ("ioctl", 0x8902)
# Landlock does not guard a file's attributes. These report success, as shutil.copy needs them to.
_IGNORED = """chmod fchmod fchmodat fchmodat2 chown fchown fchownat lchown utime utimes utimensat
futimesat setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr
removexattrat file_setattr"""
_X32 = 0x40000000  # marks a second numbering of the same system calls on x86-64


def is_possible() -> bool:
    if sys.platform != "linux":
        return False
    import landlockpy
    import seccompy

    return landlockpy.abi_version() >= MIN_LANDLOCK and seccompy.supported()


def readable(places: Iterable[Path], secrets: list[Path]) -> Iterator[tuple[Path, bool]]:
    """What to allow, with whether its files may be read or only listed.

    Landlock cannot deny, so a place that holds a secret is allowed piece by piece around it.
    """
    for place in {place.resolve() for place in places if place.exists()} - set(secrets):
        if any(secret.is_relative_to(place) for secret in secrets):
            if str(place) in sys.path:  # Python lists a folder before it imports from it
                yield place, False
            pieces = [piece for piece in place.iterdir() if not piece.is_symlink()]
            yield from readable(pieces, secrets)
        else:
            yield place, True


def limit(memory: int) -> None:
    """Backstops for the watchdog, which looks only now and then."""
    import resource  # Windows has none

    import psutil

    limits = {resource.RLIMIT_FSIZE: MAX_FILE_SIZE, resource.RLIMIT_CORE: 0}
    if sys.platform == "linux":
        limits[resource.RLIMIT_DATA] = psutil.Process().memory_info().data + 2 * memory
    for kind, value in limits.items():
        _, ceiling = resource.getrlimit(kind)
        value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
        resource.setrlimit(kind, (value, value))


class Confinement:
    """Prepared once, then applied to each new process before it starts any thread."""

    def __init__(self, extra: list[Path], secrets: list[Path]) -> None:
        import landlockpy
        import seccompy

        prefixes = [*map(Path, {sys.prefix, sys.base_prefix, "/usr", "/usr/local"})]
        places = [prefix / name for prefix in prefixes for name in _IN_A_PREFIX.split()]
        places += [*map(Path, _SYSTEM.split() + sys.path), *extra]
        for prefix in prefixes:  # any other installation holds the solutions too
            secrets = [*secrets, *(path.resolve() for path in prefix.glob(_GRADER))]
        self.places = list(readable(places, secrets))
        refused = _REFUSED + (f" {_SIGNALS}" if landlockpy.abi_version() < 6 else "")
        masked = seccompy.CmpOp.MASKED_EQ
        datagrams = (1, masked, socket.SOCK_DGRAM, socket.SOCK_DGRAM)
        rules = [
            (refused, errno.EPERM, None),
            ("socketpair", errno.EPERM, [datagrams]),  # they can be sent to any named socket
            (_OWN_PROCESS_ONLY, errno.EPERM, [(0, seccompy.CmpOp.NE, 0)]),
            (_IGNORED, 0, None),
            *((name, errno.EPERM, [(1, masked, code, 2**32 - 1)]) for name, code in _SET_OWNER),
        ]
        known = getattr(seccompy.syscalls, f"{seccompy.arch().upper()}_SYSCALLS")
        self.filters = {numbering: seccompy.Filter() for numbering in (0, _X32)}
        for numbering, calls in self.filters.items():
            for names, error, args in rules:
                for name in filter(known.__contains__, names.split()):
                    calls.errno(known[name] | numbering, error, args=args)

    def apply(self, folder: Path) -> None:
        from landlockpy import AccessFS, Ruleset, Scope

        read = AccessFS.READ_FILE | AccessFS.EXECUTE
        with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
            for place, may_read in [*self.places, (Path("/proc/self"), True)]:
                listing = AccessFS.READ_DIR if place.is_dir() else AccessFS.NONE
                rules.allow_path(place, listing | read if may_read else listing)
            rules.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
            rules.allow_path(folder, rules.handled_fs & ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK))
            rules.restrict()
        for calls in self.filters.values():
            calls.load()

        libc = ctypes.CDLL(None, use_errno=True)
        version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        set_parent_death_signal = 1
        if libc.capset(version_3, none) or libc.prctl(set_parent_death_signal, signal.SIGKILL):
            raise OSError(ctypes.get_errno(), "could not give up root's capabilities")
