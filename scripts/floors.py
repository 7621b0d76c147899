"""Prints, for pip, the oldest release of each package that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
requirements = [
    *project["dependencies"],
    *(each for extra in project["optional-dependencies"].values() for each in extra),
]
print(*sorted({each.replace(">=", "==", 1) for each in requirements if ">=" in each.partition(";")[0]}), sep="\n")
