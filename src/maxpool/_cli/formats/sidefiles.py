"""The files that lie beside a raster and say more about it, and which of them a run may change.

They are found by name, which needs no GDAL, and also finds those that GDAL does not list: overruled or orphaned ones.
"""

import os
import re
from bisect import bisect_left, insort
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..._core.errors import PoolingError
from .transaction import Transaction

AUX_XML, MASK_FILE, PROJECTION, WORLD_FILE = ".aux.xml", ".msk", ".prj", ".wld"

_AFTER_NAME = r"(\.(aux\.xml|aux|msk|ovr|rrd|vat\.dbf|vat\.cpg))+"
_WITHOUT_RPCS = (".asc", ".png", ".bmp", ".gif", ".webp", ".pgm", ".ppm")
_SIGNATURES = {".tab": b'"RASTER"', ".aux": b"EHFA_HEADER_TAG"}  # Tables and LaTeX have these suffixes too.
_BEYOND_STATISTICS = re.compile(
    rb"<(SRS|GeoTransform|GCP|NoData|Scale|Offset|Descr|Unit|Categ|Color|GDALRaster"
    rb'|MDI key="(?!STATISTICS_|INTERLEAVE))'
)


def side_files(raster: Path) -> list[Path]:
    sides = [side for side in _same_stem(raster) if _is_side_file(side, raster)]
    return [side for side in sides if _SIGNATURES.get(side.suffix.lower(), b"") in _head(side)]


def world_files(raster: Path) -> list[Path]:
    return [side for side in side_files(raster) if side.suffix.lower() in _world_suffixes(raster)]


def needs_gdal(raster: Path | None) -> bool:
    """Whether its side files hold more than overviews, statistics and an Esri grid's CRS."""
    sides = side_files(raster) if raster else []
    return any(side.suffix.lower() not in (".dbf", ".cpg", PROJECTION) and not _is_regenerable(side) for side in sides)


def _is_regenerable(side: Path) -> bool:
    """Whether it holds only overviews or statistics, which can be made again from the raster."""
    suffix = side.suffix.lower()
    return suffix in (".ovr", ".rrd") or (suffix == ".xml" and not _BEYOND_STATISTICS.search(side.read_bytes()))


def is_same_file(one: Path, other: Path | None) -> bool:
    return other is not None and one.exists() and one.samefile(other)


def plan_side_files(output: Path, contents: Mapping[str, bytes], input: Path | None, plan: Transaction) -> None:
    """Write these side files, by their suffixes, and remove stale ones. Refuse if one is not the output's alone."""
    is_in_place = is_same_file(output, input)
    inputs = [] if input is None or is_in_place else _link_and_target(input)
    input_files = [file for name in inputs for file in (name, *side_files(name))]
    for raster in _link_and_target(output):
        known, listed = side_files(raster), _listed_by_gdal(raster)
        new = _by_path(raster, contents, known)
        for side in sorted({*known, *listed, *new}):
            content, suffix = new.get(side), side.suffix.lower()
            reader = input if any(is_same_file(side, file) for file in input_files) else _other_reader(side, raster)
            # ArcGIS keeps class names in a .vat.dbf file, which is not carried over.
            is_replaceable = raster.exists() and side in known and not (is_in_place and suffix == ".dbf")
            # The result's own transform goes before a world file's, and an .aux file names the raster that it is for.
            is_overruled = WORLD_FILE in contents and suffix in (*_world_suffixes(raster), ".tab")
            is_harmless = content is None and (is_overruled or (suffix == ".aux" and side not in listed))
            if content is not None and side.is_file() and side.read_bytes() == content:
                plan.side_files.pop(str(side), None)
            elif is_replaceable and not (input or reader or content) and not _is_regenerable(side):
                raise PoolingError(f"{side} may belong to the piped input; name the input, or remove that file")
            elif reader is None and (is_replaceable or not side.exists()):
                plan.side_files[str(side)] = content
            elif reader is None:
                raise PoolingError(f"{side} would describe the result wrongly; move it away, or choose another name")
            elif not is_harmless:
                raise PoolingError(f"it would share {side} with {reader}, and it cannot suit both; choose another name")
        for path in (raster, *new):
            insort(folder_listing(raster.parent), (path.name.lower(), path.name))


def _link_and_target(raster: Path) -> list[Path]:
    return [raster, raster.resolve()] if raster.is_symlink() else [raster]


def _by_path(raster: Path, contents: Mapping[str, bytes], known: list[Path]) -> dict[Path, bytes]:
    """The contents by their paths, which are spelled as the files that are there."""
    spelled = {side.name.lower(): side for side in known}
    new: dict[Path, bytes] = {}
    for suffix, content in contents.items():
        if suffix == WORLD_FILE:
            own = [side for side in world_files(raster) if not _other_reader(side, raster)]
            usual = [] if raster.suffix.lower() in (".tif", ".tiff") else _world_suffixes(raster)[:1]
            names = [side.name for side in own] or [raster.stem + suffix for suffix in usual]
        else:
            names = [(raster.stem if suffix == PROJECTION else raster.name) + suffix]
        new |= {spelled.get(name.lower(), raster.with_name(name)): content for name in names if content}
    return new


def _other_reader(side: Path, raster: Path) -> Path | None:
    """Another dataset that the side file does or would describe."""
    if side.is_symlink() and side.resolve() not in side_files(raster.resolve()):
        return side.resolve()
    for other in _same_stem(raster):
        is_dataset = other.stem.lower() == raster.stem.lower() and not _is_side_file(other, raster)
        if is_dataset and not is_same_file(raster, other):
            # Many programs read a .prj file where GDAL does not, and some formats expect one.
            reads_projection = side.exists() or other.suffix.lower() in (".shp", ".asc", ".bil", ".bsq", ".flt")
            if reads_projection if side.suffix.lower() == PROJECTION else _is_side_file(side, other):
                return other
    return None


def _is_side_file(side: Path, raster: Path) -> bool:
    own, ending = raster.suffix.lower(), side.name[len(raster.stem) :].lower()
    endings = [*_world_suffixes(raster), ".aux", ".rrd"]
    endings += [".tab", ".rpb", "_rpc.txt"] * (own not in _WITHOUT_RPCS) + [PROJECTION] * (own == ".asc")
    return ending != own and (ending in endings or re.fullmatch(re.escape(own) + _AFTER_NAME, ending) is not None)


def _world_suffixes(raster: Path) -> list[str]:
    """For map.png they are .pgw, .pngw and .wld."""
    own = raster.suffix.lower()
    return [] if own in ("", ".asc") else [f"{own[:2]}{own[-1]}w", f"{own}w", WORLD_FILE, *[".jpw"] * (own == ".jpg")]


def _listed_by_gdal(raster: Path) -> list[Path]:
    """Only those with its stem: GDAL also lists files that describe a whole scene, such as Landsat's _MTL.txt."""
    if raster.is_file() and (others := [other for other in _same_stem(raster) if not raster.samefile(other)]):
        with suppress(ImportError, PoolingError):
            from .gdal import files_of

            return [other for other in others if other.name in files_of(raster)]
    return []


def _same_stem(raster: Path) -> list[Path]:
    """The files whose names begin with its stem, in any case, as GDAL finds them. Arrays and tables do not count."""
    listing, stem = folder_listing(raster.parent), raster.stem.lower()
    runs = (slice(*(bisect_left(listing, (stem + end,)) for end in ends)) for ends in ("./", ("_rpc", "_rpd")))
    files = {raster.with_name(name) for run in runs for _, name in listing[run]}
    return sorted(file for file in files if file.is_file() and file.suffix.lower() not in (".npy", ".npz", ".csv"))


@cache
def folder_listing(folder: Path) -> list[tuple[str, str]]:
    """Cached for a run, or the time for a folder of photos would grow with the square of their number."""
    return sorted((name.lower(), name) for name in os.listdir(folder))


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(1024)
