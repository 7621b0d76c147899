"""Networks as their authors would write them, with torch's own pooling layer."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

CLASSES = 10


class Network(NamedTuple):
    name: str
    build: Callable[[], nn.Module]
    input_shape: tuple[int, ...]

    def with_batch(self, layout: torch.memory_format = torch.contiguous_format) -> tuple[nn.Module, Tensor]:
        """The same weights and the same batch at every call."""
        torch.manual_seed(0)
        model: Any = self.build()
        return model.to(memory_format=layout), torch.randn(self.input_shape).contiguous(memory_format=layout)


def three_stages() -> nn.Module:
    layers: list[nn.Module] = []
    for channels_in, channels_out in ((3, 32), (32, 32), (32, 64)):
        layers += [nn.Conv2d(channels_in, channels_out, 5, padding=2), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * 4 * 4, 64), nn.Linear(64, CLASSES))


def lenet() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
        nn.Flatten(),
        *(nn.Linear(16 * 5 * 5, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, CLASSES)),
    )


def resnet18() -> nn.Module:
    layers = [_normalised_convolution(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    for channels_in, channels_out in ((64, 64), (64, 128), (128, 256), (256, 512)):
        layers += [ResidualBlock(channels_in, channels_out), ResidualBlock(channels_out, channels_out)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000))


class ResidualBlock(nn.Module):
    def __init__(self, channels_in: int, channels_out: int) -> None:
        super().__init__()
        stride = 1 if channels_in == channels_out else 2
        self.body = nn.Sequential(
            _normalised_convolution(channels_in, channels_out, 3, stride),
            nn.ReLU(inplace=True),
            _normalised_convolution(channels_out, channels_out, 3, 1),
        )
        self.shortcut = nn.Identity() if stride == 1 else _normalised_convolution(channels_in, channels_out, 1, stride)

    def forward(self, input: Tensor) -> Tensor:
        total: Tensor = self.body(input) + self.shortcut(input)
        return total.relu_()


def squeezenet() -> nn.Module:
    layers: list[nn.Module] = [nn.Conv2d(3, 64, 3, 2), nn.ReLU(inplace=True)]
    channels = 64
    for widths in ((128, 128), (256, 256), (384, 384, 512, 512)):
        layers.append(nn.MaxPool2d(3, 2, ceil_mode=True))
        for width in widths:
            layers.append(Fire(channels, width))
            channels = width
    return nn.Sequential(*layers, nn.Conv2d(512, 1000, 1), nn.ReLU(inplace=True), nn.AdaptiveAvgPool2d(1), nn.Flatten())


class Fire(nn.Module):
    def __init__(self, channels_in: int, channels_out: int) -> None:
        super().__init__()
        self.squeeze = nn.Conv2d(channels_in, channels_out // 8, 1)
        self.branches = nn.ModuleList(
            nn.Conv2d(channels_out // 8, channels_out // 2, k, padding=k // 2) for k in (1, 3)
        )

    def forward(self, input: Tensor) -> Tensor:
        squeezed = self.squeeze(input).relu_()
        return torch.cat([branch(squeezed).relu_() for branch in self.branches], 1)


class SegNet(nn.Module):
    """A small encoder and decoder, which unpools by the indices of its pooling."""

    def __init__(self) -> None:
        super().__init__()
        widths = list(pairwise((3, 32, 64, 128)))
        self.down = nn.ModuleList(_normalised_convolution(narrow, wide, 3, 1) for narrow, wide in widths)
        self.up = nn.ModuleList(_normalised_convolution(wide, narrow, 3, 1) for narrow, wide in widths[::-1])
        self.pool, self.unpool = nn.MaxPool2d(2, return_indices=True), nn.MaxUnpool2d(2)

    def forward(self, input: Tensor) -> Tensor:
        winners = []
        for layer in self.down:
            input, indices = self.pool(layer(input).relu_())
            winners.append(indices)
        for layer in self.up:
            input = layer(self.unpool(input, winners.pop())).relu_()
        return input


def vgg_stages() -> nn.Module:
    layers: list[nn.Module] = []
    for channels_in, channels_out in pairwise((3, 32, 32, 64)):
        layers += [nn.Conv2d(channels_in, channels_out, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers)


def resnet_stem() -> nn.Module:
    return nn.Sequential(_normalised_convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1), nn.Conv2d(64, 64, 1))


class SpatialPyramid(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.narrow, self.mix = nn.Conv2d(512, 256, 1), nn.Conv2d(4 * 256, 512, 1)
        self.pools = nn.ModuleList(nn.MaxPool2d(kernel_size, 1, kernel_size // 2) for kernel_size in (5, 9, 13))

    def forward(self, input: Tensor) -> Tensor:
        narrowed = self.narrow(input)
        mixed: Tensor = self.mix(torch.cat([narrowed, *(pool(narrowed) for pool in self.pools)], 1))
        return mixed


class KeypointSuppression(nn.Module):
    """Keeps the scores that are the highest around them."""

    def __init__(self) -> None:
        super().__init__()
        self.pool = nn.MaxPool2d(9, 1, 4)

    def forward(self, scores: Tensor) -> Tensor:
        kept: Tensor = scores * (self.pool(scores) == scores)
        return kept


def _normalised_convolution(channels_in: int, channels_out: int, kernel_size: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(channels_in, channels_out, kernel_size, stride, padding=kernel_size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(channels_out))


NETWORKS = (
    Network("three-stage CNN", three_stages, (64, 3, 32, 32)),
    Network("LeNet", lenet, (64, 1, 28, 28)),
    Network("SqueezeNet 1.1", squeezenet, (4, 3, 224, 224)),
    Network("small SegNet", SegNet, (4, 3, 128, 128)),
    Network("ResNet-18", resnet18, (4, 3, 224, 224)),
)
# What `torch.compile` does with a pooling depends on its neighbours, so these are the parts of networks around one.
PARTS = (
    Network("VGG-like stages", vgg_stages, (64, 3, 32, 32)),
    Network("ResNet stem", resnet_stem, (4, 3, 224, 224)),
    Network("spatial pyramid", SpatialPyramid, (4, 512, 20, 20)),
    Network("keypoint suppression", KeypointSuppression, (1, 1, 480, 640)),
)
