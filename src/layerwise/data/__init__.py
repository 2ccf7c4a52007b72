"""MNIST, shipped inside the package so that every student works offline on the same digits."""

import gzip
import hashlib
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

Split = Literal["train", "test"]

FOLDER = Path(__file__).parent
_PUBLISHED_MD5 = {
    "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
}


class DamagedData(OSError):
    """A data file is not the one that the course shipped."""


def read_verified(path: Path, md5: str) -> bytes:
    content = path.read_bytes() if path.is_file() else b""
    if hashlib.md5(content, usedforsecurity=False).hexdigest() != md5:
        raise DamagedData(f"{path} is damaged or missing. Install Layerwise again to restore it.")
    return content


@cache
def _read_idx(name: str) -> np.ndarray:
    content = gzip.decompress(read_verified(FOLDER / "mnist" / name, _PUBLISHED_MD5[name]))
    rank = content[3]
    shape = np.frombuffer(content, ">u4", count=rank, offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * rank).reshape(shape)


def load_mnist(split: Split, n: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The first n digits (all by default): images (N, 28, 28) of 0..255 and labels (N,)."""
    if split not in ("train", "test"):
        raise ValueError(f'split must be "train" or "test", not {split!r}')
    prefix = "train" if split == "train" else "t10k"
    images = _read_idx(f"{prefix}-images-idx3-ubyte.gz")
    labels = _read_idx(f"{prefix}-labels-idx1-ubyte.gz")
    return images[:n].copy(), labels[:n].astype(np.int64)
