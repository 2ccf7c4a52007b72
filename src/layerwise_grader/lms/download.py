"""Reading the zip that Canvas's "Download Submissions" or Moodle's "Download all" gives."""

import hashlib
import re
import stat
import unicodedata
from dataclasses import dataclass, field
from pathlib import PurePosixPath, PureWindowsPath
from zipfile import ZipFile, ZipInfo

from bs4 import UnicodeDammit

from layerwise_grader.errors import UserError
from layerwise_grader.standing import LATE_FLAG, SECRET

MAX_BYTES = 4 * 10**9  # unpacked
MAX_FILES = 50_000
RESERVED = {"timestamp.txt", SECRET, LATE_FLAG}

# Either may sit in a folder, if the download was unpacked and zipped again.
MOODLE = re.compile(
    r"(?:[^/]*/)*?(?P<prefix>(?P<name>[^/]*?)_(?P<id>\d+)_assignsubmission_[a-z]+(?:_?/|_))"
    r"(?P<file>.+)"
)
CANVAS = re.compile(
    r"(?:[^/]*/)*(?P<prefix>[^/]*?(?P<late>[_-](?i:late))?_(?P<id>\d+)_"
    r"(?:(?P<upload>\d+)_|(?=(?:text|link)\.html$)))(?P<file>[^/]+)"
)
ANONYMOUS = re.compile(r"(?:.*/)?(?:LATE_)?anon_\w{5}_\d+_[^/]+")


@dataclass
class Upload:
    """One student's files."""

    lms: str
    id: str  # Canvas's user id, or Moodle's participant number
    name: str = ""
    late: bool | None = None  # None where the LMS does not say
    prefix: str = ""  # of its names in the zip; the LMS takes feedback back under the same
    version: int = 0  # grows with each resubmission
    files: dict[str, ZipInfo] = field(default_factory=dict)

    @property
    def long_id(self) -> str:
        """An id for the student, where the bare number is someone else's."""
        return f"{self.lms.lower()}-{self.id}"

    def add(self, path: PurePosixPath, entry: ZipInfo) -> None:
        taken = {name.casefold() for name in self.files}
        name, copy = path, 1
        while str(name).casefold() in taken:
            copy += 1
            name = path.with_stem(f"{path.stem} ({copy})")
        self.files[str(name)] = entry

    def digest(self, archive: ZipFile) -> str:
        whole = hashlib.sha256()
        for name, entry in sorted(self.files.items()):
            whole.update(f"{name}\0{entry.file_size}\0".encode())
            with archive.open(entry) as file:
                while block := file.read(2**20):
                    whole.update(block)
        return whole.hexdigest()


def read_download(archive: ZipFile) -> tuple[list[Upload], list[tuple[str, str]]]:
    """The uploads, and the name of every other file with the reason that it is left out."""
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    size = sum(entry.file_size for entry in entries)  # zipfile never reads past a declared size
    if size > MAX_BYTES or len(entries) > MAX_FILES:
        raise UserError(
            f"{archive.filename} unpacks to {size / 1e9:.1f} GB in {len(entries):,} files. The"
            f" limit is {MAX_BYTES / 1e9:g} GB and {MAX_FILES:,} files, so nothing was collected."
        )
    uploads: dict[tuple[str, str], Upload] = {}
    left_out = []
    for entry in entries:
        name = _name(entry)
        match = MOODLE.fullmatch(name) or CANVAS.fullmatch(name)
        if reason := _objection(name, entry, match):
            left_out.append((name, reason))
            continue
        assert match
        lms = "Moodle" if match.re is MOODLE else "Canvas"
        upload = uploads.setdefault((lms, match["id"]), Upload(lms, match["id"]))
        upload.add(PurePosixPath(match["file"]), entry)
        if lms == "Moodle":  # entries bear the time of the download, not of the hand-in
            version = int("{}{:02}{:02}{:02}{:02}{:02}".format(*entry.date_time))
            upload.name = match["name"]
        else:
            version = int(match["upload"] or 0)
            upload.late = upload.late or bool(match["late"])
        if version >= upload.version:
            upload.version, upload.prefix = version, match["prefix"]
    return list(uploads.values()), left_out


def _name(entry: ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & 0x800:  # not marked as UTF-8, which macOS writes all the same
        raw = name.encode("cp437", "replace")
        name = UnicodeDammit(raw, ["utf-8", "cp437"]).unicode_markup or name
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def _objection(name: str, entry: ZipInfo, match: re.Match[str] | None) -> str:
    for path in map(PureWindowsPath, [name, match["file"]] if match else [name]):
        if path.anchor or ".." in path.parts or not path.parts:
            return "its path leads outside the student's folder"
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "it is a symbolic link"
    if "__MACOSX/" in name or name.endswith(".DS_Store"):
        return "it is macOS's own bookkeeping"
    if ANONYMOUS.fullmatch(name):
        return "Canvas hides whose it is: turn off anonymous grading and download again"
    if not match:
        return "its name is not one that Canvas or Moodle gives"
    if PurePosixPath(match["file"]).parts[0].casefold() in RESERVED:
        return "the grader keeps its own records under that name"
    return ""
