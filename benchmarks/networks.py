"""Three networks as their authors would write them, with torch's own pooling layer."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor, nn

CLASSES = 10


class Network(NamedTuple):
    name: str
    build: Callable[[], nn.Module]
    input_shape: tuple[int, ...]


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


def _normalised_convolution(channels_in: int, channels_out: int, kernel: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(channels_in, channels_out, kernel, stride, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(channels_out))


NETWORKS = (
    Network("three-stage CNN", three_stages, (64, 3, 32, 32)),
    Network("LeNet", lenet, (64, 1, 28, 28)),
    Network("ResNet-18", resnet18, (8, 3, 224, 224)),
)
