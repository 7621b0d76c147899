import argparse
import json
import os
import subprocess
import sys

import pytest

from maxpool import PoolingError
from maxpool._bench import command, cuda, measure, peers, problem

QUICK = ["--seconds", "0.001"]


def bench(*arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    command.run(parser.parse_args(arguments))


def test_json_holds_the_settings_and_every_time(capsys):
    pytest.importorskip("torch")
    bench("lenet", "--peers", "torch", "--mode", "indices", "--threads", "2", "--json", *QUICK)
    output = json.loads(capsys.readouterr().out)
    assert output["settings"].items() >= {"peers": ["torch"], "mode": "indices", "threads": 2, "tensors": True}.items()
    (row,) = output["rows"]
    assert (row["name"], row["shape"]) == ("lenet", [64, 6, 28, 28])
    assert row["lead"] == row["seconds"]["torch"] / row["seconds"]["maxpool"]
    assert output["machine"]["processor"]


def test_it_runs_with_no_peer_installed_and_imports_little_before():
    program = f"""
import argparse, sys
sys.modules.update(dict.fromkeys({[peer.package for peer in peers.PEERS]}))
from maxpool._bench import command
assert not {{"rich", "maxpool._bench.measure"}} & set(sys.modules)
parser = argparse.ArgumentParser()
command.add_arguments(parser)
command.run(parser.parse_args(["lenet", "resnet-bf16", *{QUICK}]))
"""
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert "### network: values, 1 thread, NumPy arrays" in finished.stdout
    assert "No peer ran these rows." in finished.stdout
    assert finished.stderr.startswith("Skipping resnet-bf16")


def test_the_list_shows_every_group(capsys):
    bench("--list")
    groups = {line.split("|")[2].strip() for line in capsys.readouterr().out.splitlines()[2:]}
    assert groups == {"network", "channels_last", "wide", "dtype", "models", "models_wide", "family"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--threads", "0"], "--threads is 0; use 1 or more"),
        (["--seconds", "nan"], "--seconds is nan; use a number above 0"),
        (["--peers", "torch,tf"], "no peer is called 'tf'; use some of torch,"),
        (["--device", "cuda", "--arrays", "numpy"], "NumPy arrays cannot be on a GPU"),
        (["resnet-i8", "--mode", "training"], "none of these rows can be timed this way: training needs floats"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(PoolingError, match=message):
        bench(*arguments)


@pytest.mark.parametrize(
    ("package", "arguments", "message"),
    [("cv2", ["--peers", "opencv"], "opencv-python-headless"), ("torch", ["--device", "cuda"], "torch")],
)
def test_a_missing_package_is_named(monkeypatch, package, arguments, message):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=f"pip install {message}"):
        bench(*arguments)


def test_cuda_without_a_device_is_refused(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(PoolingError, match="torch finds no CUDA device"):
        bench("--device", "cuda")


def test_cuda_opts_in_waits_for_the_device_and_reports_memory(monkeypatch, capsys):
    """With the device's functions replaced, and the tensors left on the CPU."""
    torch = pytest.importorskip("torch")
    switch_at_each_wait = []
    device = {
        "is_available": lambda: True,
        "get_device_name": lambda: "Some GPU",
        "synchronize": lambda: switch_at_each_wait.append(os.environ.get("MAXPOOL_GPU")),
        "reset_peak_memory_stats": lambda: None,
        "memory_allocated": lambda: 100,
        "max_memory_allocated": lambda: 350,
    }
    for name, function in device.items():
        monkeypatch.setattr(torch.cuda, name, function)
    monkeypatch.setattr(measure, "Problem", lambda workload, mode, threads, device: problem.Problem(workload, mode))
    monkeypatch.setattr(cuda, "LARGEST_BATCH", 2)
    monkeypatch.delenv("MAXPOOL_GPU", raising=False)
    bench("sppf", "--device", "cuda", "--peers", "torch", "--mode", "training", "--json", *QUICK)
    output = json.loads(capsys.readouterr().out)
    assert output["machine"]["device"] == "Some GPU"
    assert output["rows"][0]["shape"] == [2, 256, 20, 20]
    assert output["rows"][0]["peak_bytes"] == {"maxpool": 250, "torch": 250}
    assert set(switch_at_each_wait) == {"1"}
    assert "MAXPOOL_GPU" not in os.environ
