from layerwise.data.trained import load_trained_network

__all__ = ["load_trained_network"]
