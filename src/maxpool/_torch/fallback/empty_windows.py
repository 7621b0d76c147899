"""Windows with no real cell, which torch's own operators get wrong. TorchScript compiles these functions too."""

from torch import Tensor


def steps_over(length: int, padding: int, dilation: int) -> bool:
    """Whether dilation steps over the whole axis. With padding that torch takes, no other window can be empty."""
    return dilation > 1 and padding > 0 and -padding % dilation >= length


def refuse_empty_windows(input: Tensor, rank: int, padding: list[int], dilation: list[int]) -> None:
    for axis in range(rank):
        if steps_over(input.size(axis - rank), padding[axis % len(padding)], dilation[axis % len(dilation)]):
            raise RuntimeError(
                "the dilation steps over the whole input, and TorchScript cannot pool a window with no real cell; "
                "use a larger input or a smaller dilation"
            )
