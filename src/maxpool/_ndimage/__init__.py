"""The implementation of `maxpool.ndimage`: it checks the arguments, plans a `Job`, and runs it on any kind of array."""
