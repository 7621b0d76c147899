#!/bin/sh
# Runs the kernels' tests on emulated AArch64. It needs Debian with qemu-user-static, and installs nothing: Debian's
# arm64 Python and the aarch64 wheels are unpacked into .venv-arm. Arguments go to pytest.
set -e
cd "$(dirname "$0")/.."
root=$PWD/.venv-arm
if ! command -v qemu-aarch64-static >/dev/null; then
    echo "qemu-aarch64-static is not on PATH; install Debian's qemu-user-static." >&2
    exit 1
fi

if [ ! -e "$root/installed" ]; then
    mkdir -p "$root/apt/lists/partial" "$root/apt/archives/partial"
    : >"$root/apt/status"
    arm_apt() {
        apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
            -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt" \
            -o Debug::NoLocking=1 "$@"
    }
    arm_apt update
    arm_apt install --download-only --no-install-recommends python3 libstdc++6
    for package in "$root"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
    version=$(readlink "$root/usr/bin/python3" | sed s/python//)
    python3 -m pip install --quiet --target "$root/packages" --python-version "$version" --only-binary :all: \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 numpy llvmlite ml_dtypes pytest
    touch "$root/installed"
fi

[ $# -gt 0 ] || set -- tests/cpu/test_kernels.py tests/cpu/test_sweeps.py tests/cpu/test_sums.py
MAXPOOL_TEST_WIDTHS=128 PYTHONPATH=$PWD/src:$root/packages LD_LIBRARY_PATH=$root/usr/lib/aarch64-linux-gnu \
    exec qemu-aarch64-static -L "$root" "$root/usr/bin/python3" -m pytest -p no:cacheprovider "$@"
