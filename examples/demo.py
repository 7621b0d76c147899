"""Pool the tutorial's matrix step by step, and then a batch of the size that a ResNet pools. Needs no torch."""

import timeit

import numpy as np

import maxpool

MATRIX = [
    [1, 2, 0, 3, 1],
    [0, 1, 2, 3, 1],
    [1, 2, 1, 0, 0],
    [5, 2, 3, 1, 1],
    [2, 1, 0, 1, 1],
]


def main() -> None:
    maxpool.explain(MATRIX, 3, ceil_mode=True).show()
    for ceil_mode in (True, False):
        result = maxpool.max_pool2d(MATRIX, 3, ceil_mode=ceil_mode)
        print(f"max_pool2d(matrix, 3, {ceil_mode=}) gives {result.tolist()}")

    batch = np.random.default_rng(0).standard_normal((32, 64, 112, 112), np.float32)
    pooled = maxpool.max_pool2d(batch, 3, stride=2, padding=1)
    seconds = min(timeit.repeat(lambda: maxpool.max_pool2d(batch, 3, stride=2, padding=1), number=1, repeat=10))
    print(f"\nmax_pool2d(batch, 3, stride=2, padding=1) turns {batch.shape} into {pooled.shape}.")
    print(f"It reads {batch.nbytes / 1e6:.0f} MB in {seconds * 1e3:.1f} ms; threads: {maxpool.get_num_threads()}.")

    expected = maxpool.reference.max_pool2d(batch, 3, stride=2, padding=1)
    if pooled.tobytes() != expected.tobytes():
        raise SystemExit("The result differs from the plain NumPy reference.")
    print("Every bit matches the plain NumPy reference.")


if __name__ == "__main__":
    main()
