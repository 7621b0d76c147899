"""The adapter for torch tensors. `router` decides who computes each call; docs/pytorch.md has its table."""
