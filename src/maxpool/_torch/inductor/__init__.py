"""Our dealings with Inductor, the compiler behind `torch.compile`."""
