"""The one import of every lesson: `from util import *`."""

import matplotlib.pyplot as plt
import numpy as np

from layerwise.checks import Secret, answer, call, check
from layerwise.data import load_mnist
from layerwise.figures import (
    architecture,
    backpropagation,
    convolution,
    forward_pass,
    generalisation,
    loss,
    neuron,
    training,
)
from layerwise.figures.architecture import *
from layerwise.figures.backpropagation import *
from layerwise.figures.convolution import *
from layerwise.figures.forward_pass import *
from layerwise.figures.generalisation import *
from layerwise.figures.loss import *
from layerwise.figures.neuron import *
from layerwise.figures.training import *
from layerwise.lazy import tf
from layerwise.style import show_plot, use_style

use_style()

__all__ = ["np", "plt", "tf", "show_plot", "load_mnist", "check", "call", "answer", "Secret"]
__all__ += neuron.__all__
__all__ += architecture.__all__
__all__ += forward_pass.__all__
__all__ += loss.__all__
__all__ += backpropagation.__all__
__all__ += training.__all__
__all__ += generalisation.__all__
__all__ += convolution.__all__
