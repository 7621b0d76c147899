"""Runs a kernel: the cache of machine code, scratch memory, and the threads that share its tasks."""
