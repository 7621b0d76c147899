"""The modules whose pickles are kept in `pickles/`. Run it, and it writes those that are missing."""

import pickle
from pathlib import Path

import torch

from maxpool import nn

FOLDER = Path(__file__).with_name("pickles")

WINDOW = {"stride": 2, "padding": 0, "dilation": 1, "return_indices": False, "ceil_mode": False}

# A file's name, the class, and its arguments, which it keeps as attributes.
MODULES = {
    "max_pool1d": ("MaxPool1d", WINDOW | {"kernel_size": 3, "dilation": 2, "return_indices": True}),
    "max_pool2d": ("MaxPool2d", WINDOW | {"kernel_size": (3, 2), "padding": (1, 0), "ceil_mode": True}),
    "max_pool2d_same": ("MaxPool2d", WINDOW | {"kernel_size": 2, "stride": 1, "padding": "same"}),
    "max_pool2d_sides": ("MaxPool2d", WINDOW | {"kernel_size": 3, "padding": ((0, 1), (2, 0))}),
    "max_pool3d": ("MaxPool3d", WINDOW | {"kernel_size": 2, "padding": 1}),
    "min_pool1d": ("MinPool1d", WINDOW | {"kernel_size": 3, "dilation": 2, "return_indices": True}),
    "min_pool2d": ("MinPool2d", WINDOW | {"kernel_size": (3, 2), "padding": (1, 0), "ceil_mode": True}),
    "min_pool3d": ("MinPool3d", WINDOW | {"kernel_size": 2, "stride": 1, "padding": "same"}),
    "adaptive_max_pool1d": ("AdaptiveMaxPool1d", {"output_size": 4, "return_indices": True}),
    "adaptive_max_pool2d": ("AdaptiveMaxPool2d", {"output_size": (None, 3), "return_indices": False}),
    "adaptive_max_pool3d": ("AdaptiveMaxPool3d", {"output_size": (1, 2, 3), "return_indices": False}),
    "max_unpool1d": ("MaxUnpool1d", {"kernel_size": (3,), "stride": (3,), "padding": (1,)}),
    "max_unpool2d": ("MaxUnpool2d", {"kernel_size": (2, 3), "stride": (2, 3), "padding": (0, 0)}),
    "max_unpool2d_same": ("MaxUnpool2d", {"kernel_size": (2, 2), "stride": (2, 2), "padding": "same"}),
    "max_unpool3d": ("MaxUnpool3d", {"kernel_size": (2, 2, 2), "stride": (2, 2, 2), "padding": (0, 0, 0)}),
}


def model():
    """Doubling is exact, so the result is the same on every machine."""
    doubling = torch.nn.Conv2d(1, 1, 1, bias=False)
    torch.nn.init.constant_(doubling.weight, 2)
    return torch.nn.Sequential(doubling, nn.MaxPool2d(3, 2, "same"), nn.AdaptiveMaxPool2d(3), torch.nn.Flatten())


if __name__ == "__main__":
    for name, (kind, arguments) in MODULES.items():
        if not (path := FOLDER / f"{name}.pickle").exists():
            path.write_bytes(pickle.dumps(getattr(nn, kind)(**arguments)))
    if not (path := FOLDER / "model.pt").exists():
        torch.save(model(), path)
