"""The adapter for torch tensors. `router` decides who computes each call; docs/pytorch.md has its table."""

from .router import accept, pool, spread

__all__ = ["accept", "pool", "spread"]
