"""Formats that are not read are refused by their names."""

import struct
import wave
from pathlib import Path

import numpy as np
import pytest

import maxpool as library


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (struct.pack("<i340x4s", 348, b"n+1"), "NIfTI"),
        (struct.pack(">i4s", 540, b"n+2"), "NIfTI"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"ZISRAWFILE", "CZI"),
        (bytes(128) + b"DICM", "DICOM"),
        (b"\0\0\0\x20ftypavif", "AVIF"),
        (b"\0\0\0\x20ftypmif1\0\0\0\0mif1avif", "AVIF"),
        (b"\0\0\0\x18ftypheic", "HEIF"),
    ],
)
def test_by_its_first_bytes(maxpool, start, name):
    assert name in maxpool("apply - -k 2", start + bytes(64)).error


def test_sound(maxpool):
    with wave.open("in.wav", "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(64))
    assert "it is a WAV file" in maxpool("apply in.wav -k 2").error


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF4"])
def test_the_lines_that_are_given_for_netcdf_do_the_job(maxpool, format):
    xarray = pytest.importorskip("xarray")
    cells = np.arange(16.0).reshape(2, 2, 4)
    xarray.Dataset({"rain": (("time", "lat", "lon"), cells)}).to_netcdf("in.nc", format=format)
    error = maxpool("apply in.nc -k 2").error
    assert "netCDF" in error
    exec(error[error.index("data = ") :], {"xarray": xarray, "maxpool": library})
    assert xarray.load_dataset(Path("out.nc")).rain.values.tolist() == [[[5, 7]], [[13, 15]]]
