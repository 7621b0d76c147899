"""Train a small network on made-up images twice, without and with `maxpool.patch()`: the same losses, sooner.

Run it with `python examples/train.py`.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Sequence

import torch
from torch import Tensor, nn

import maxpool

CLASSES = 10


class Trainer:
    """A plain torch model, which knows nothing of maxpool."""

    def __init__(self) -> None:
        torch.manual_seed(0)
        layers: list[nn.Module] = []
        for before, after in [(3, 32), (32, 32), (32, 64)]:
            layers += [nn.Conv2d(before, after, 5, padding=2), nn.MaxPool2d(2), nn.ReLU()]
        self.model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * 4 * 4, CLASSES))
        self.optimiser = torch.optim.SGD(self.model.parameters(), lr=0.02, momentum=0.9)

    def step(self, images: Tensor, labels: Tensor) -> tuple[float, float]:
        """One step's loss, and the seconds that it took."""
        start = time.perf_counter()
        self.optimiser.zero_grad()
        loss = nn.functional.cross_entropy(self.model(images), labels)
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimiser.step()
        return loss.item(), time.perf_counter() - start


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--batch", type=int, default=64)
    options = parser.parse_args(arguments)
    if options.steps < 2 or options.batch < 1:
        parser.error("use at least 2 steps and a batch of at least 1")

    stock, patched = Trainer(), Trainer()
    patterns = torch.randn(CLASSES, 3, 32, 32)
    stock_seconds, patched_seconds, taken = [], [], 0
    print("step  torch's loss  patched loss")
    for step in range(1, options.steps + 1):
        labels = torch.randint(CLASSES, (options.batch,))
        images = patterns[labels] + torch.randn(options.batch, 3, 32, 32)

        stock_loss, seconds = stock.step(images, labels)
        stock_seconds.append(seconds)
        with maxpool.patch() as patch:
            patched_loss, seconds = patched.step(images, labels)
        patched_seconds.append(seconds)
        taken += patch.taken

        print(f"{step:4}  {stock_loss:12.8f}  {patched_loss:12.8f}")
        if patched_loss != stock_loss:
            raise SystemExit("The losses differ.")

    # The first step also compiles the kernels, once for the whole process.
    before, after = sum(stock_seconds[1:]), sum(patched_seconds[1:])
    print(f"The same loss at all {options.steps} steps; {taken} pooling calls ran maxpool's kernels.")
    print(f"First step: {stock_seconds[0]:.2f} s with torch, {patched_seconds[0]:.2f} s patched.")
    print(f"The others: {before:.2f} s with torch, {after:.2f} s patched: {1 - after / before:.0%} of the time saved.")


if __name__ == "__main__":
    main()
