"""Exported, scripted, traced and fx graphs: the same results, from torch's operators alone."""

import os

import pytest
import torch
from torch.export import Dim
from torch.nn import Sequential

import maxpool
from maxpool import PoolingError, nn, reference
from maxpool._torch import router
from maxpool._torch.fallback import torch_ops
from tests.support import DTYPES, assert_same_bits, random_options, run_python, to_tensor
from tests.tensors.helpers import awkward_tensor, with_gradient

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


class Family(torch.nn.Module):
    """Every module, and the functions, with arguments that torch has."""

    def __init__(self):
        super().__init__()
        # torch's export fixes the length of any 1-D pooling, so these get rows of a fixed length.
        rows = Sequential(torch.nn.Flatten(0, 1), nn.MaxPool1d(2, 1), nn.AdaptiveMaxPool1d(2))
        self.pools = Sequential(nn.MaxPool3d((2, 1, 1)), nn.MaxPool2d(3, 1, 1, 2))
        self.bins = Sequential(nn.AdaptiveMaxPool3d(4), nn.AdaptiveMaxPool2d((3, 4)), rows)
        self.down, self.up = nn.MaxPool2d(2, return_indices=True), nn.MaxUnpool2d(2)

    def forward(self, input):
        values, indices = self.down(input)
        corner, corner_indices = self.down(input[:, :, :4, :4])
        return (
            self.pools(input),
            self.bins(input),
            self.up(values, indices, input.size()),
            maxpool.max_unpool2d(corner, corner_indices, 2),
            maxpool.adaptive_max_pool2d(maxpool.max_pool2d(input, 3, stride=2, ceil_mode=True), 2),
        )


class Calls(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, input):
        return self.function(input)


def beyond_torch(input):
    return (
        *maxpool.max_pool2d(input, 3, 2, "same", return_indices=True),
        maxpool.max_pool2d(input[0, 0] > 0, 3, 1, ((2, 0), (1, 2))),
        maxpool.max_pool2d(input, 2, channel_axis=-1),
        maxpool.min_pool2d(input, 2, 2, "same_lower"),
        maxpool.min_pool1d(input, 3, 2, 1),
    )


def export(model, input, strict=False):
    sizes = {"input": {0: Dim.DYNAMIC, 2: Dim.DYNAMIC, 3: Dim.DYNAMIC}}
    return torch.export.export(model, (input,), dynamic_shapes=sizes, strict=strict)


RECORDERS = {
    "export": lambda model, input: export(model, input).module(),
    "strict export": lambda model, input: export(model, input, strict=True).module(),
    "trace": lambda model, input: torch.jit.trace(model, input, check_trace=False),
    "script": lambda model, input: torch.jit.script(model),
    "fx": lambda model, input: torch.fx.symbolic_trace(model),
}


@pytest.fixture
def inputs(rng):
    # Older releases tie an export of their own pooling to sizes that the stride divides alike.
    other = (4, 3, 17, 11) if torch.__version__ >= "2.13" else (4, 3, 18, 10)
    return [awkward_tensor(shape, "float32", rng) for shape in [(2, 3, 12, 14), other]]


def assert_graph_is_torchs_and_right(graph, model, inputs, runs):
    expected = [model(input) for input in inputs]
    runs.clear()
    for input, answer in zip(inputs, expected, strict=True):
        assert_same_bits(graph(input), answer)
    assert not runs


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_the_family_at_new_sizes(recorder, inputs, runs):
    assert_graph_is_torchs_and_right(RECORDERS[recorder](Family(), inputs[0]), Family(), inputs, runs)


@pytest.mark.parametrize("recorder", ["export", "strict export", "trace"])
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_arguments_that_torch_lacks_are_composed(recorder, inputs, runs):
    model = Calls(beyond_torch)
    assert_graph_is_torchs_and_right(RECORDERS[recorder](model, inputs[0]), model, inputs, runs)


@pytest.mark.parametrize("recorder", ["trace", "fx"])
@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
def test_sizes_taken_from_the_input_stay_free(recorder, inputs, runs):
    def pools(x):
        rows = maxpool.max_pool2d(x, (x.shape[2], 1))
        whole = maxpool.max_pool1d(x[0], x.shape[-1])
        return rows, whole, maxpool.adaptive_max_pool2d(x, rows.shape[2:]), maxpool.max_pool2d(x, 3, 2, 1)

    assert_graph_is_torchs_and_right(RECORDERS[recorder](Calls(pools), inputs[0]), Calls(pools), inputs, runs)


@pytest.mark.parametrize("recorder", ["script", "fx"])
@pytest.mark.parametrize("padding", ["same", 2, ((0, 1), (0, 1))])
def test_padding_that_cannot_be_composed_is_refused(recorder, padding):
    with pytest.raises(PoolingError, match="has no padding=.*torch.export"):
        RECORDERS[recorder](Sequential(nn.MaxPool2d(3, padding=padding)), None)


@pytest.mark.parametrize("recorder", ["script", "fx"])
@pytest.mark.parametrize("padding", ["valid", ((1, 1), 0)])
def test_padding_that_torch_spells_otherwise(recorder, padding, inputs, runs):
    model, eager = (Sequential(nn.MaxPool2d(3, padding=padding)) for _ in range(2))
    assert_graph_is_torchs_and_right(RECORDERS[recorder](model, None), eager, inputs, runs)


def test_an_export_under_the_patch_is_torchs_own(inputs):
    def graphs():
        program = torch.export.export(Sequential(torch.nn.MaxPool2d(2), torch.nn.MaxPool3d(1)), (inputs[0],))
        return [[node.target for node in each.graph.nodes] for each in (program, program.run_decompositions())]

    expected = graphs()
    with maxpool.patch(compile=True) as patch:
        assert graphs() == expected
    assert (patch.taken, patch.left) == (0, {})


def test_other_refusals_under_fx_and_script():
    with pytest.raises(PoolingError, match="has no channel_axis"):
        torch.fx.symbolic_trace(lambda x: maxpool.max_pool2d(x, 2, channel_axis=-1))

    def with_indices(input):
        return maxpool.max_pool2d(input, 2, return_indices=True)

    with pytest.raises(torch.jit.Error, match="use a maxpool.nn module"):
        torch.jit.script(with_indices)(torch.ones(1, 2, 2))
    with pytest.raises(torch.jit.Error, match="no real cell"):
        torch.jit.script(nn.MaxPool1d(2, 1, 1, 2))(torch.ones(1, 1))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_saved_graphs_load_without_maxpool(inputs, tmp_path):
    input = inputs[0].nan_to_num()
    torch.save((input, Family()(input)), tmp_path / "data.pt")
    torch.save(torch.fx.symbolic_trace(Family()), tmp_path / "fx.pt")
    torch.jit.script(Family()).save(tmp_path / "script.pt")
    torch.jit.trace(Family(), input).save(tmp_path / "trace.pt")
    torch.export.save(torch.export.export(Family(), (input,)), tmp_path / "export.pt2")
    run_python(
        """
        import os, sys, torch
        sys.modules["maxpool"] = None
        os.chdir(sys.argv[1])
        input, expected = torch.load("data.pt")
        graphs = [torch.jit.load("script.pt"), torch.jit.load("trace.pt"), torch.export.load("export.pt2").module()]
        for graph in [*graphs, torch.load("fx.pt", weights_only=False)]:
            assert all(map(torch.equal, graph(input), expected))
        """,
        tmp_path,
    )


@pytest.mark.parametrize("dynamo", [True, False])
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:Constant folding")
def test_an_onnx_export_runs_in_onnxruntime(dynamo, rng, tmp_path):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import.
    onnxruntime = pytest.importorskip("onnxruntime")

    model = Sequential(nn.MaxPool2d(3, 2, 1), nn.MaxPool2d(2, 1, "same"), torch.nn.Flatten(0, 1), nn.MaxPool1d(2))
    model.eval()
    input = torch.from_numpy(rng.standard_normal((2, 3, 9, 8))).float()
    torch.onnx.export(model, (input,), tmp_path / "model.onnx", input_names=["input"], dynamo=dynamo, verbose=False)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert_same_bits(session.run(None, {"input": input.numpy()})[0], model(input))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_the_short_form_of_a_saved_graph_gives_the_references_values(dtype, rng, monkeypatch, runs):
    monkeypatch.setattr(router, "can_compile", lambda: False)
    monkeypatch.setattr(torch_ops, "is_exporting", lambda: True)
    for _ in range(40):
        cells, name, options = random_options(rng, dtype)
        options["nodata"] = None
        actual, expected = (
            getattr(maxpool, name)(to_tensor(cells), **options),
            getattr(reference, name)(cells, **options),
        )
        assert_same_bits(actual, expected, any_nan=cells.itemsize == 2)
    assert not runs


def test_an_exported_minimum_can_be_trained(inputs):
    model, input = nn.MinPool2d(3, 2, "same"), inputs[0].nan_to_num()
    actual = with_gradient(torch.export.export(model, (input,)).module(), input)
    assert all(map(torch.equal, actual, with_gradient(model, input)))


@pytest.mark.parametrize("dynamo", [True, False])
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:Constant folding", "ignore:.*axis name")
def test_minima_and_any_padding_go_to_onnx_with_dynamic_sizes(dynamo, rng, tmp_path):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import.
    onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")

    def pools(x):
        return (
            maxpool.min_pool2d(x, 3, 1, 1),
            maxpool.max_pool2d(x, 2, 1, "same"),
            maxpool.min_pool2d(x, 3, 2, ((0, 1), (2, 0)), ceil_mode=True),
            maxpool.max_pool2d(x, 2, 3, "same_lower"),
        )

    def exported(function):
        free = {2: "height", 3: "width"}
        sizes = {"dynamic_shapes": (free,)} if dynamo else {"dynamic_axes": {"x": free}}
        example, path = torch.ones(2, 3, 12, 12), tmp_path / "model.onnx"
        torch.onnx.export(
            Calls(function).eval(), (example,), path, input_names=["x"], dynamo=dynamo, verbose=False, **sizes
        )
        return onnx.load(path)

    model = exported(lambda x: (*pools(x), maxpool.max_pool2d(x, 3, 2, "same", return_indices=True)[1]))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for plane in [(7, 8), (9, 10), (11, 6)]:
        input = torch.from_numpy(rng.standard_normal((2, 3, *plane))).float()
        expected = *pools(input), maxpool.max_pool2d(input, 3, 2, "same", return_indices=True)[1]
        assert_same_bits(tuple(session.run(None, {"x": input.numpy()})), expected)
    if dynamo:
        operators = sorted(node.op_type for node in exported(lambda x: pools(x)[:2]).graph.node)
        assert operators == ["MaxPool", "MaxPool", "Neg", "Neg", "Pad"]
