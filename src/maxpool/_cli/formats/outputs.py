"""Where a result goes: a .npy file, a raster, an image, a table or standard output, chosen by its name."""

import math
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..._arrays.slabs import Box, Readable
from ..._core.errors import PoolingError, by
from ..console import note
from ..stdout import STANDARD_OUTPUT
from .arrays import RawArray, check_room, transposed
from .errors import about
from .esri import is_north_up, projection_of, write_grid
from .inputs import IMAGE_FORMATS
from .metadata import COLOURS, COLUMNS, ROWS, Fact, Metadata
from .npy import new_npy
from .result import Result
from .sidefiles import AUX_XML, MASK_FILE, PROJECTION, WORLD_FILE, is_same_file, plan_side_files, side_files
from .tables import SEPARATORS, text_of
from .transaction import Transaction

SUFFIXES = (".npy", *SEPARATORS, ".asc", *IMAGE_FORMATS)
_TIFF = (".tif", ".tiff")
_PLACED_BY_SIDE_FILES = (".png", ".jpg", ".jpeg", ".bmp")

# Text and the images that Pillow writes are made in memory.
MOST_CELLS_AS_TEXT = 50_000_000
MOST_CELLS_AS_IMAGE = 700_000_000


def suffix_of(name: str) -> str:
    suffix = ".txt" if name == "-" else Path(name).suffix.lower()
    if suffix not in SUFFIXES:
        raise PoolingError(f"{name}: its suffix names no format that can be written; use {' '.join(SUFFIXES)}")
    return suffix


class Output:
    """Readable to fill and then to save. A result that the format cannot hold is refused before any are filled."""

    def __init__(self, name: str, result: Result, transaction: Transaction, cleanup: ExitStack) -> None:
        self._name, self._result, self._transaction, self._cleanup = name, result, transaction, cleanup
        self._suffix, self._shown = suffix_of(name), STANDARD_OUTPUT if name == "-" else name
        self._draft = transaction.drafts.get(name, Path())
        self._lost, self._notes = _lost(self._suffix, result), list[str]()
        with about(self._shown):
            _check_input_survives(Path(name), result, self._lost)
            _check_shape(self._suffix, result)
            if self._suffix in (".asc", *IMAGE_FORMATS):
                self._side_files = self._side_contents()
                plan_side_files(Path(name), self._side_files, result.source.path, transaction)
            has_mask = Fact.MASK in result.metadata.facts() and Fact.MASK not in self._lost
            self._values, self._mask = self._array(result.dtype), self._array(np.dtype(bool)) if has_mask else None

    def __setitem__(self, box: Box, cells: NDArray[Any]) -> None:
        with about(self._shown):
            self._values[box] = np.ma.filled(cells, self._result.fill_value)
            if self._mask is not None:
                self._mask[box] = np.ma.getmaskarray(cells)

    def save(self) -> None:
        with about(self._shown):
            if self._name == "-":
                sys.stdout.writelines(text_of(np.asarray(self._values)))
                sys.stdout.flush()
            elif self._suffix != ".npy":
                self._write()
        if self._lost:
            filled = f", so masked cells are {self._result.fill_value}" if Fact.MASK in self._lost else ""
            self._notes.append(f"it cannot hold the input's {', '.join(self._lost)}{filled}; a .tif file can")
        note(self._shown, *self._notes)

    def _array(self, dtype: np.dtype[Any]) -> RawArray | NDArray[Any]:
        """Slabs come in the input's order and tiles go in their own, so a TIFF's cells wait in a temporary file."""
        if self._suffix not in (".npy", *_TIFF):
            return np.empty(self._result.shape, dtype)
        draft, layout = self._draft, (self._result.shape, dtype, self._result.source.is_fortran)
        file = new_npy(draft, *layout) if self._suffix == ".npy" else TemporaryFile(dir=draft.parent)  # noqa: SIM115
        self._cleanup.callback(_close, file)
        array = RawArray(file, *layout)
        check_room(array.end, draft)
        return array

    def _side_contents(self) -> dict[str, bytes]:
        contents, metadata, count = {}, self._result.metadata, self._result.band_count
        if metadata.georef and metadata.georef.transform and Fact.GEOREFERENCING not in self._lost:
            contents[WORLD_FILE] = metadata.georef.world_file()
        if self._suffix in _TIFF:
            from .tiff.writing import gdal_tags

            contents[AUX_XML] = gdal_tags(self._result)[1]
        elif self._suffix == ".asc":
            contents[PROJECTION] = projection_of(metadata.georef, self._notes)
            metadata = Metadata(bands=metadata.bands, tags=metadata.tags)
        if _is_placed(self._suffix, metadata) or (self._suffix == ".asc" and (metadata.is_for_gdal or metadata.tags)):
            from .gdal import aux_xml

            contents[AUX_XML] = aux_xml(metadata, count)
        return contents

    def _write(self) -> None:
        draft, result, suffix, notes = self._draft, self._result, self._suffix, self._notes
        cells: Any = self._values if suffix == ".txt" else self._as_image(self._values)
        mask = None if self._mask is None else self._as_image(self._mask)
        if cells.shape != result.shape:
            notes.append(f"the {by(result.shape)} result is stored as {by(cells.shape)}")
        if suffix in _TIFF:
            from .tiff.writing import write_tiff

            write_tiff(draft, cells, mask, result, notes)
        elif suffix in IMAGE_FORMATS:
            from .images import write_image

            write_image(draft, IMAGE_FORMATS[suffix], cells, result.metadata, notes)
            if mask is not None:
                from .gdal import mask_file

                contents = self._side_files | {MASK_FILE: mask_file(mask)}
                plan_side_files(Path(self._name), contents, result.source.path, self._transaction)
        elif suffix == ".asc":
            write_grid(draft, cells, mask, result.metadata, notes)
        else:
            with draft.open("w", encoding="ascii", newline="\n") as text:
                text.writelines(text_of(cells, SEPARATORS[suffix]))

    def _as_image(self, cells: Readable) -> Any:
        """With the result's `image_axes`. A single axis becomes a column."""
        image = transposed(cells, self._result.image_dims)
        return image if self._suffix in _TIFF else np.atleast_2d(image[(slice(None),) * len(image.shape)].T).T


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries a write again that has already failed and been reported.
        file.close()


def _lost(suffix: str, result: Result) -> list[Fact]:
    """What the input says, and this format cannot."""
    if suffix in _TIFF:
        return []
    if suffix != ".asc" and not _is_placed(suffix, result.metadata):
        return list(result.facts)
    is_unplaced = suffix == ".asc" and not is_north_up(result.metadata.georef)
    return [fact for fact in result.facts if fact is Fact.SPACING or (fact is Fact.GEOREFERENCING and is_unplaced)]


def _is_placed(suffix: str, metadata: Metadata) -> bool:
    return suffix in _PLACED_BY_SIDE_FILES and (metadata.is_for_gdal or metadata.mask is not None)


def _check_input_survives(output: Path, result: Result, lost: list[Fact]) -> None:
    input = result.source.path
    if is_same_file(output, input) and (lost or result.source.is_partial):
        raise PoolingError(f"pooling it in place would lose its {', '.join(lost) or 'other data'}; choose another name")
    if input and any(is_same_file(output, side) for side in side_files(input)):
        raise PoolingError(f"it is a side file of {input}; choose another name")


def _check_shape(suffix: str, result: Result) -> None:
    shape, axes, image_shape = result.shape, result.image_axes, [result.shape[dim] for dim in result.image_dims]
    if suffix in _TIFF and (COLUMNS not in axes or 0 in shape):
        raise PoolingError(f"an image needs rows and columns, and the result is {by(shape)}; save to .npy")
    if suffix in (".npy", *_TIFF):
        return
    most = MOST_CELLS_AS_IMAGE if suffix in IMAGE_FORMATS else MOST_CELLS_AS_TEXT
    if math.prod(shape) > most or math.prod(filter(None, shape)) > sys.maxsize // 8:  # NumPy's limit, even if empty.
        raise PoolingError(f"it takes at most {most:,} cells, and the result is {by(shape)}; use -o with a .npy file")
    if suffix not in (".txt", *IMAGE_FORMATS) and len(axes) > 2:
        raise PoolingError(f"a table holds one plane, and the result is {by(shape)}; save to .npy, .tif or .txt")
    if suffix in IMAGE_FORMATS and axes.removesuffix(COLOURS) != ROWS + COLUMNS:
        needs_flag = COLOURS not in result.axes and any(size in (2, 3, 4) for size in image_shape[:-2])
        raise PoolingError(
            f"an image holds one plane and its colours, and the result is {by(shape)}; "
            f"{'name the axis of the colours with --channel-axis, ' * needs_flag}save to .tif or .npy, "
            "or preview a batch with `maxpool explain` and the same flags"
        )
    if suffix in IMAGE_FORMATS:
        from .images import check_image

        check_image(IMAGE_FORMATS[suffix], image_shape)
