import os

# Test processes share the cores, and torch's threads would spin on those that others need.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
