"""Times maxpool beside whichever peers are installed. `maxpool bench` and the repository's benchmarks share it."""
