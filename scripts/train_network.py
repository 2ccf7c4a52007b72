"""Train the 784-256-10 network that lesson 3 runs: `python scripts/train_network.py`.

The run is seeded, but another processor may round differently. Copy the checksum that it prints
into layerwise/data/trained.py.
"""

import hashlib

import keras
import numpy as np
import tensorflow as tf
from scipy import ndimage

from layerwise.data import load_mnist
from layerwise.data.trained import WEIGHTS_FILE

SEED, EPOCHS, BATCH_SIZE = 0, 6, 200


def distort(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Stretch, slant and shift a digit a little, as drawing with a mouse does."""
    matrix = np.eye(2) + rng.normal(0, 0.12, (2, 2))
    centre = np.array([14, 14])
    offset = centre - matrix @ centre + rng.normal(0, 0.7, 2)
    return ndimage.affine_transform(image, matrix, offset, order=1)


def pixels(images: np.ndarray) -> np.ndarray:
    return images.reshape(-1, 784).astype(np.float32) / 255


def main() -> None:
    keras.utils.set_random_seed(SEED)
    tf.config.experimental.enable_op_determinism()
    rng = np.random.default_rng(SEED)

    images, labels = load_mnist("train")
    distorted = [distort(image, rng) for _ in range(2) for image in images]
    X, y = pixels(np.concatenate([images, distorted])), np.tile(labels, 3)

    model = keras.Sequential([keras.layers.Dense(256, "relu"), keras.layers.Dense(10)])
    schedule = keras.optimizers.schedules.CosineDecay(3e-3, EPOCHS * len(X) // BATCH_SIZE)
    model.compile(
        keras.optimizers.AdamW(schedule, weight_decay=0.1),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )
    model.fit(X, y, BATCH_SIZE, EPOCHS, verbose=2)

    W1, b1, W2, b2 = model.get_weights()
    np.savez_compressed(WEIGHTS_FILE, W1=W1, b1=b1, W2=W2, b2=b2)
    images, labels = load_mnist("test")
    print(f"Test accuracy: {model.evaluate(pixels(images), labels, verbose=0)[1]:.2%}")
    print(f"MD5: {hashlib.md5(WEIGHTS_FILE.read_bytes(), usedforsecurity=False).hexdigest()}")


if __name__ == "__main__":
    main()
