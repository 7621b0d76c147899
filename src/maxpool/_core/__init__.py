"""What a pooling means, whoever computes it: arguments, requests, geometry and a plain NumPy version."""
