"""Pooling made of torch's own operators, for the calls that our kernels must not take."""
