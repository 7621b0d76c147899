"""The libraries that maxpool is timed against. Each has a module here, whose `set_up` gives its ways to run a row."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from ..._core.errors import PoolingError, missing_extra

if TYPE_CHECKING:
    from ..problem import Problem, Setup


class Peer(NamedTuple):
    name: str
    adapter: str
    package: str
    distribution: str

    @property
    def key(self) -> str:
        """Its name on the command line."""
        return self.name.lower()

    @property
    def is_installed(self) -> bool:
        return find_spec(self.package) is not None

    def set_up(self, problem: Problem) -> list[Setup]:
        switch_off_telemetry()
        setups: list[Setup] = import_module(f".{self.adapter}", __name__).set_up(problem)
        return setups


TORCH = Peer("torch", "torch", "torch", "torch")
TORCH_COMPILE = Peer("torch.compile", "torch_compile", "torch", "torch")
BOTTLENECK = Peer("Bottleneck", "bottleneck", "bottleneck", "bottleneck")
PEERS = (
    TORCH,
    TORCH_COMPILE,
    Peer("onnxruntime", "onnxruntime", "onnxruntime", "onnxruntime"),
    Peer("OpenVINO", "openvino", "openvino", "openvino"),
    Peer("XNNPACK", "xnnpack", "ai_edge_litert", "ai-edge-litert"),
    Peer("OpenCV", "opencv", "cv2", "opencv-python-headless"),
    BOTTLENECK,
)
KEYS = tuple(peer.key for peer in PEERS)


def installed() -> list[Peer]:
    """All but `torch.compile`, which must be asked for."""
    return [peer for peer in PEERS if peer is not TORCH_COMPILE and peer.is_installed]


def choose(keys: Collection[str]) -> list[Peer]:
    for key in keys:
        if key not in KEYS:
            raise PoolingError(f"no peer is called {key!r}; use some of {','.join(KEYS)}, or none")
    chosen = [peer for peer in PEERS if peer.key in keys]
    for peer in chosen:
        if not peer.is_installed:
            raise missing_extra(f"timing {peer.name}", peer.distribution, "bench")
    return chosen


def switch_off_telemetry() -> None:
    """onnxruntime and OpenVINO report their use over the network, and keep an identifier on disk, from import on."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # When this import fails, OpenVINO uses a stand-in of its own that does nothing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
