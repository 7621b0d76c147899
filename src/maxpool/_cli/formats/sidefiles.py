"""The files that lie beside a raster and say more about it."""

from __future__ import annotations

from pathlib import Path

from .drafts import Drafts
from .metadata import Georeferencing

GDAL_NOTES, GDAL_MASK = ".aux.xml", ".msk"
_GDAL_SUFFIXES = (GDAL_NOTES, GDAL_MASK, ".ovr", ".msk.ovr")


def world_files(raster: Path) -> list[Path]:
    """For map.png they are map.pgw, map.pngw and map.wld."""
    own = raster.suffix.lower()
    suffixes = (f".{own[1]}{own[-1]}w", f"{own}w", ".wld") if own else ()
    return [path for suffix in suffixes if (path := existing(raster, suffix))]


def existing(raster: Path, suffix: str) -> Path | None:
    return next(filter(Path.is_file, map(raster.with_suffix, (suffix, suffix.upper()))), None)


def has_side_files(raster: Path | None) -> bool:
    if raster is None:
        return False
    return bool(world_files(raster)) or any(Path(f"{raster}{suffix}").is_file() for suffix in (GDAL_NOTES, GDAL_MASK))


def update_side_files(name: str, place: Georeferencing | None, drafts: Drafts, notes: list[str]) -> None:
    """Those of the raster that is replaced would put its place, its mask and its overviews on the new one."""
    for side in (name + suffix for suffix in _GDAL_SUFFIXES):
        if Path(side).is_file():
            drafts.side_files.setdefault(side, None)
    for world in world_files(Path(name)):
        # A .wld file may belong to an image of another format.
        if place and place.transform and world.suffix.lower() != ".wld":
            x, across, shear_x, y, shear_y, down = place.transform
            terms = across, shear_y, shear_x, down, x + (across + shear_x) / 2, y + (shear_y + down) / 2
            drafts.side_files[str(world)] = "".join(f"{term!r}\n" for term in terms).encode()
        else:
            notes.append(f"{world} is left as it was, and does not describe this result")
