"""Under `patch()`, after its undo, and with our modules in place of torch's, a program gives torch's results."""

import copy
import io
import pickle
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import product

import pytest
import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._functorch.aot_autograd import aot_module
from torch._subclasses import CrossRefFakeMode, FakeTensorMode
from torch._subclasses.functional_tensor import FunctionalTensorMode, dispatch_functionalize
from torch._subclasses.schema_check_mode import SchemaCheckMode
from torch.autograd import forward_ad, graph
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.passes.fake_tensor_prop import FakeTensorProp
from torch.overrides import BaseTorchFunctionMode
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._debug_mode import DebugMode
from torch.utils._python_dispatch import BaseTorchDispatchMode
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts
from torch.utils.flop_counter import FlopCounterMode

import maxpool
from tests.tensors.helpers import assert_same

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::torch.jit.TracerWarning", "ignore:Anomaly"
)

# Small integers tie often, and their sums are exact in 16 bits and in any order.
INPUT = torch.randint(-3, 4, (2, 2, 8, 6), generator=torch.Generator().manual_seed(0)).float()


class Network(torch.nn.Module):
    """It goes through each kind of operator that the patch overrides."""

    def __init__(self, nn):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.tensor([1.0, -2.0]).view(2, 1, 1, 1))
        self.down, self.up = nn.MaxPool2d(2, return_indices=True), nn.MaxUnpool2d(2)
        self.planes = torch.nn.Sequential(nn.MaxPool2d(3, 1, 1), nn.MaxPool3d((1, 2, 1)), nn.AdaptiveMaxPool2d(2))
        self.rows = torch.nn.Sequential(torch.nn.Flatten(2), nn.MaxPool1d(2))

    def forward(self, input):
        features = torch.nn.functional.conv2d(input, self.weight, groups=2)
        values, indices = self.down(features)
        return self.rows(self.planes(self.up(values, indices) + features))


def step(model, forward=nullcontext, backward=nullcontext, input=INPUT):
    """The result and the input's gradient, with each pass in a context of its own."""
    input = input.detach().requires_grad_()
    with forward():
        result = model(input)
    with backward():
        result.sum().backward()
    return result.detach(), input.grad


def under(context):
    def program(model):
        with context():
            return step(model)

    return program


def forward_under(context):
    def program(model):
        with context():
            return model(INPUT).detach()

    return program


def through(transform):
    return lambda model: step(transform(model))


def outline(tensor):
    return torch.tensor([*tensor.shape, *tensor.stride()])


@contextmanager
def deterministic():
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def fake(model):
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        result = model(mode.from_tensor(INPUT))
    return outline(result)


def fake_in_inference_mode(model):
    with torch.inference_mode():
        return fake(model)


def flops(model):
    with FlopCounterMode(display=False) as counter:
        results = step(model)
    return *results, torch.tensor(counter.get_total_flops())


def tangent(model):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(model(forward_ad.make_dual(INPUT, INPUT.flip(0)))).tangent


def second_derivative(model):
    input = INPUT.clone().requires_grad_()
    (first,) = torch.autograd.grad(model(input).square().sum(), input, create_graph=True)
    return torch.autograd.grad(first.square().sum(), [input, model.weight])


def hooked(model):
    seen = []
    for layer in model.planes:
        layer.register_forward_hook(lambda _, inputs, output: seen.append(output.detach()))
        layer.register_full_backward_hook(lambda _, gradients, __: seen.append(gradients[0]))
    return *step(model), *seen


def compiled(model):
    torch._dynamo.reset()
    return torch.compile(model, backend="aot_eager", fullgraph=True)


def compiled_autograd(model):
    torch._dynamo.reset()
    return step(
        model.planes[0], backward=lambda: torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager"))
    )


def saved_and_loaded(model):
    torch.save(model, file := io.BytesIO())
    file.seek(0)
    return torch.load(file, weights_only=False)


def checkpointed(**options):
    return lambda model: partial(checkpoint, model, **options)


def selective(*saved):
    return checkpointed(use_reentrant=False, context_fn=partial(create_selective_checkpoint_contexts, list(saved)))


def loss(model):
    return lambda input: model(input).square().sum()


MODES = {
    "function mode": BaseTorchFunctionMode,
    "dispatch mode": BaseTorchDispatchMode,
    "flop counter": partial(FlopCounterMode, display=False),
}
CONTEXTS = MODES | {
    "nothing": nullcontext,
    "schema check": SchemaCheckMode,
    "debug mode": DebugMode,
    "python dispatcher": enable_python_dispatcher,
    "default device": partial(torch.device, "cpu"),
    "profiler": torch.autograd.profiler.profile,
    "autocast": partial(torch.autocast, "cpu"),
    "anomaly detection": torch.autograd.detect_anomaly,
    "deterministic": deterministic,
    "save on cpu": graph.save_on_cpu,
    "mutable saved tensors": graph.allow_mutation_on_saved_tensors,
    "no saved-tensor hooks": partial(graph.disable_saved_tensors_hooks, "none"),
}
CHECKPOINTS = {
    "no checkpoint": lambda model: model,
    "reentrant checkpoint": checkpointed(use_reentrant=True),
    "checkpoint": checkpointed(use_reentrant=False),
    "checkpoint to the end": checkpointed(use_reentrant=False, early_stop=False),
    "nested checkpoint": lambda model: checkpointed(use_reentrant=False)(checkpointed(use_reentrant=False)(model)),
    "selective checkpoint": selective(torch.ops.aten.convolution.default),
    "selective checkpoint of pooling": selective(torch.ops.aten.max_pool2d_with_indices.default),
}
PROGRAMS = {
    **{name: under(context) for name, context in CONTEXTS.items()},
    **{name: through(transform) for name, transform in CHECKPOINTS.items()},
    "no grad": forward_under(torch.no_grad),
    "inference mode": forward_under(torch.inference_mode),
    "fake beside real": forward_under(CrossRefFakeMode),
    "fake": fake,
    "fake in inference mode": fake_in_inference_mode,
    "fake propagation": lambda model: outline(
        FakeTensorProp(torch.fx.symbolic_trace(model), FakeTensorMode(allow_non_fake_inputs=True)).propagate(INPUT)
    ),
    "meta": lambda model: tuple(map(outline, step(model.to("meta"), input=INPUT.to("meta")))),
    "functional mode": lambda model: dispatch_functionalize(
        lambda weight, input: torch.func.functional_call(model, {"weight": weight}, input), FunctionalTensorMode()
    )(model.weight.detach(), INPUT),
    "subclass": lambda model: tuple(each.b for each in step(model, input=TwoTensor(INPUT, INPUT.flip(0)))),
    "flops": flops,
    "forward-mode AD": tangent,
    "second derivative": second_derivative,
    "vectorised jacobian": lambda model: torch.autograd.functional.jacobian(model, INPUT, vectorize=True),
    "grad": lambda model: torch.func.grad(loss(model))(INPUT),
    "vmap": lambda model: torch.vmap(model)(torch.stack([INPUT, -INPUT])),
    "jvp": lambda model: torch.func.jvp(model, (INPUT,), (INPUT,)),
    "jacrev": lambda model: torch.func.jacrev(model)(INPUT),
    "functionalize": through(torch.func.functionalize),
    "hooks": hooked,
    "deepcopy": through(copy.deepcopy),
    "pickle": through(lambda model: pickle.loads(pickle.dumps(model))),
    "torch.save": through(saved_and_loaded),
    # Torch cannot script or trace its own unpooling module.
    "script": through(lambda model: torch.jit.script(model.planes)),
    "trace": through(lambda model: torch.jit.trace(model.planes, INPUT, check_trace=False)),
    "freeze": lambda model: torch.jit.freeze(torch.jit.script(model.planes.eval()))(INPUT),
    "fx": through(torch.fx.symbolic_trace),
    "make_fx": lambda model: make_fx(model)(-INPUT)(INPUT),
    "make_fx before dispatch": lambda model: make_fx(model, pre_dispatch=True)(-INPUT)(INPUT),
    "aot autograd": through(lambda model: aot_module(model, lambda graph, _: graph)),
    "compile": through(compiled),
    "compiled autograd": compiled_autograd,
    "export": through(lambda model: torch.export.export(model, (-INPUT,)).module()),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_a_program_gives_torchs_results(program):
    expected = program(Network(torch.nn))
    with maxpool.patch(compile=True):
        assert_same(program(Network(torch.nn)), expected)
    assert_same(program(Network(torch.nn)), expected)
    assert_same(program(Network(maxpool.nn)), expected)


@pytest.mark.parametrize("nn", [torch.nn, maxpool.nn], ids=["torch's", "ours"])
@pytest.mark.parametrize(
    ("name", "context"),
    # The flop counter adds operators, which a selective checkpoint refuses in stock torch too.
    [pair for pair in product(CHECKPOINTS, ["patch", *MODES]) if "selective" not in pair[0] or "flop" not in pair[1]],
)
def test_either_pass_may_run_our_kernels(name, context, nn):
    model, context = CHECKPOINTS[name](Network(nn)), MODES.get(context, maxpool.patch)
    expected = step(Network(torch.nn))
    with maxpool.patch() if nn is torch.nn and context is not maxpool.patch else nullcontext():
        for passes in [(context, nullcontext), (nullcontext, context), (context, context)]:
            assert_same(step(model, *passes), expected)


class Scan(torch.Tensor):
    pass


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "pool",
    [
        maxpool.nn.MinPool2d(3, 1, 1),
        maxpool.nn.MaxPool1d(2, 1, "same"),
        partial(maxpool.max_pool2d, kernel_size=2, nodata=3),
        partial(maxpool.adaptive_max_pool2d, output_size=2, axes=(1, 3)),
        lambda x: maxpool.min_pool2d(x.as_subclass(Scan), 2).as_subclass(torch.Tensor),
        lambda x: maxpool.max_pool2d_backward(*maxpool.max_pool2d(x, 2, return_indices=True), x.shape),
    ],
)
def test_calls_that_torch_lacks_run_our_kernels_in_both_passes_of_a_checkpoint(pool, mode, runs):
    expected, model = step(pool), CHECKPOINTS["checkpoint"](pool)
    for passes in [(MODES[mode], nullcontext), (nullcontext, MODES[mode]), (nullcontext, nullcontext)]:
        runs.clear()
        assert_same(step(model, *passes), expected)
        assert len(runs) >= 2


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("name", ["max_pool{}d", "max_pool{}d_with_indices", "adaptive_max_pool{}d"])
@pytest.mark.parametrize("is_batched", [False, True])
def test_every_operator_saves_what_torchs_does_in_a_checkpoint(name, rank, is_batched):
    def pool(input):
        result = getattr(torch.nn.functional, name.format(rank))(input, 2)
        return result[0] if isinstance(result, tuple) else result

    input = INPUT.view(2, 3, *[(32,), (4, 8), (4, 2, 4)][rank - 1]).mT.contiguous().mT[() if is_batched else 0]
    model = CHECKPOINTS["checkpoint"](pool)
    for passes in [(maxpool.patch, nullcontext), (nullcontext, maxpool.patch)]:
        assert_same(step(model, *passes, input), step(pool, input=input))
