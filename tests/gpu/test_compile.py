"""What Triton makes of the kernels for A100 and H100, read from the PTX. No GPU is needed."""

import itertools
import re
from types import SimpleNamespace

import pytest

from maxpool import _gpu
from maxpool._core.arguments import parse_request

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")

from triton.backends.compiler import GPUTarget  # noqa: E402

from maxpool._gpu import kernels, launch  # noqa: E402

ARCHITECTURES = [80, 90]
ELEMENTS = [torch.float32, torch.float16, torch.bfloat16]
LAYOUTS = [torch.contiguous_format, torch.channels_last]
JOBS = {
    "values": ("forward", None),
    "taps": ("forward", torch.uint8),
    "indices": ("forward", torch.int64),
    "backward from taps": ("backward", torch.uint8),
    "backward from indices": ("backward", torch.int64),
}
# The element types take turns, so that each job meets every architecture, layout and type.
VARIANTS = [
    (*variant, element)
    for variant, element in zip(itertools.product(JOBS, ARCHITECTURES, LAYOUTS), itertools.cycle(ELEMENTS))
]


@pytest.fixture
def compiled(monkeypatch, tmp_path):
    """Makes a call as far as the launch, and returns the kernel that Triton would have launched."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    results = []

    class Compiling:
        def __init__(self, kernel):
            self.kernel = kernel

        def __getitem__(self, grid):
            return lambda *tensors, **arguments: results.append(self.kernel.warmup(*tensors, grid=grid, **arguments))

    both = SimpleNamespace(forward=Compiling(kernels.forward), backward=Compiling(kernels.backward))
    monkeypatch.setattr(launch, "kernels", both)

    def compile_call(job, architecture, layout, element, shape=(32, 64, 112, 112), window=(3, 2, 1, 1)):
        driver = SimpleNamespace(
            get_current_device=lambda: f"sm_{architecture}",
            get_current_stream=lambda device: 0,
            get_current_target=lambda: GPUTarget("cuda", architecture, 32),
        )
        monkeypatch.setattr(triton.runtime.jit, "driver", SimpleNamespace(active=driver))
        direction, kind = JOBS[job]
        pooling = parse_request(2, (*window, False), False, None).fit(shape)
        cells = torch.empty(shape, dtype=element, memory_format=layout, device="meta")
        pooled = torch.empty(pooling.output_shape, dtype=element, memory_format=layout, device="meta")
        winners = kind and torch.empty_like(pooled, dtype=kind)
        if direction == "forward":
            _gpu.forward(cells, pooled, winners, pooling)
        else:
            _gpu.backward(pooled, winners, cells, pooling)
        return results.pop()

    return compile_call


def instructions(kernel, pattern):
    """The kernel's PTX instructions that the pattern finds, without their operands."""
    names = re.findall(r"^\s+(?:@!?%\w+\s+)?([a-z][\w.:]*)\s", kernel.asm["ptx"], re.MULTILINE)
    assert any(name.startswith("st.global") for name in names)
    return [name for name in names if re.search(pattern, name)]


def assert_exact(kernel, architecture):
    assert f".target sm_{architecture}" in kernel.asm["ptx"]
    assert kernel.asm["cubin"]
    assert not instructions(kernel, r"^(atom|red)\."), "an atomic would make the order of a sum vary"
    assert not instructions(kernel, r"\.ftz"), "subnormals would be flushed"
    assert not instructions(kernel, r"^max\..*f(16|32)"), "a zero's sign or a NaN's bits would be lost"


@pytest.mark.parametrize(("job", "architecture", "layout", "element"), VARIANTS, ids=str)
def test_a_small_window_is_straight_code_without_division(compiled, job, architecture, layout, element):
    kernel = compiled(job, architecture, layout, element)
    assert_exact(kernel, architecture)
    assert not instructions(kernel, r"^(div|rem|bra)\b")
    if layout == torch.channels_last:
        assert instructions(kernel, r"^ld\.global\.v4\.b32"), "channels are read 16 bytes at a time"
        assert instructions(kernel, r"^st\.global\.v4\.b32")
    else:
        spreads = set(re.findall(r"sizePerThread = (\[.*?\]), threadsPerWarp = (\[.*?\])", kernel.asm["ttgir"]))
        assert spreads == {("[1]", "[32]")}, "a warp's threads take 32 neighbouring sites"
        assert kernel.metadata.shared == 0


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("job", ["indices", "backward from indices"])
def test_a_large_window_with_64_bit_offsets(compiled, job, architecture):
    layout = LAYOUTS[ARCHITECTURES.index(architecture)]
    kernel = compiled(job, architecture, layout, torch.float32, (3, 4, 50_000, 50_000), (17, 7, 8, 6))
    assert_exact(kernel, architecture)
    assert instructions(kernel, r"^div\.[su]64")


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_new_sizes_compile_nothing(compiled, layout):
    shapes = [(batch, 64, height, width) for batch in (2, 16, 33) for height in (3, 32, 97) for width in (3, 64, 111)]
    assert len({compiled("taps", 90, layout, torch.float32, shape).hash for shape in shapes}) == 1


def test_new_radii_compile_nothing(compiled):
    windows = [(2 * radius + 1, 1, radius, 1) for radius in range(3, 101)]
    planar = torch.contiguous_format
    assert len({compiled("values", 90, planar, torch.float32, (1, 1, 64, 64), window).hash for window in windows}) == 1
