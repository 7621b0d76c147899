"""One algorithm to a file, and the parts that they share. Each has one body for every element type and vector width."""
