"""Makes a processor with wide vectors stand in for one with narrower ones."""

from __future__ import annotations

import os

from maxpool._cpu import limit_vector_bits, vector_bits

# Read by torch, by oneDNN inside torch and OpenVINO, and by OpenCV. onnxruntime and XNNPACK have no such switch.
PEER_SWITCHES = {
    128: {"ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "SSE41", "OPENCV_CPU_DISABLE": "AVX,AVX2,AVX512-SKX"},
    256: {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "OPENCV_CPU_DISABLE": "AVX512-SKX"},
    512: {},
}


def cap(bits: int) -> None:
    """Caps maxpool in this process, and the peers in the processes that it starts."""
    # torch obeys its switch even where the processor lacks the instructions.
    if bits <= vector_bits():
        os.environ.update(PEER_SWITCHES[bits])
    limit_vector_bits(bits)
