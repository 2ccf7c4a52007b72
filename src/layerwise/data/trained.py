"""A network that already reads digits, made by scripts/train_network.py."""

import io

import numpy as np

from layerwise.data import FOLDER, read_verified

WEIGHTS_FILE = FOLDER / "trained_network.npz"
_MD5 = "c2436473b1ca0f3d4537a0b797ecbcdb"


def load_trained_network() -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The lists W and b of a 784-256-10 ReLU network for pixels scaled to 0..1, in float32."""
    with np.load(io.BytesIO(read_verified(WEIGHTS_FILE, _MD5))) as arrays:
        return [arrays["W1"], arrays["W2"]], [arrays["b1"], arrays["b2"]]
