"""Says what the figures were measured on."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from .._cpu import vector_bits
from .peers import Peer


def processor() -> str:
    with suppress(OSError, subprocess.CalledProcessError):
        if sys.platform == "darwin":
            return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
        for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def describe(peers: Iterable[Peer]) -> dict[str, str]:
    from llvmlite import binding

    details = f"{binding.get_host_cpu_name()}, {os.cpu_count()} logical cores, {vector_bits()}-bit vectors"
    facts = {
        "processor": f"{processor()} ({details})",
        "system": f"{platform.system()} {platform.machine()}",
        "Python": platform.python_version(),
    }
    providers = metadata.packages_distributions()
    for package in ("maxpool", "numpy", "llvmlite", *(peer.package for peer in peers)):
        name = providers.get(package, [package])[0]
        with suppress(metadata.PackageNotFoundError):
            facts[name] = metadata.version(name)
    return facts


def sentence(facts: dict[str, str]) -> str:
    hardware = [facts[key] for key in ("device", "processor", "system") if key in facts]
    software = [f"{name} {version}" for name, version in facts.items() if version not in hardware]
    return f"{', '.join(hardware)}. {', '.join(software)}."
