"""Which pages of a TIFF make its array, with none lost in silence."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...._core.errors import PoolingError, by
from ...._core.geometry import Shape
from ..errors import damaged
from ..metadata import OTHER, SLICES
from .descriptions import declared_planes

MOST_CELLS = 2**40
MOST_SEGMENT_BYTES = 2**32
MOST_EMPTY_SEGMENT_BYTES = 2**28
# How many bytes one compressed byte can become. Other codecs turn a blank tile of any size into a few bytes.
_MOST_RATIO = {"NONE": 2, "PACKBITS": 64, "DEFLATE": 1032, "LZW": 2**12, "LZMA": 2**13, "ZSTD": 2**15}
_HYPERSTACK = re.compile(r'channels=(?!1\b)|slices=\d+\sframes=(?!1\b)|"axes": "\w*(C|TZ|ZT)')
_SPLIT = "save each part as a file of its own"
_MISMATCH = (
    "its pages are not those that its description lists: it is truncated, or one file of a set; "
    "open it in Fiji, and save one whole stack"
)


class Stack(NamedTuple):
    """Pages that are all alike, laid out in `shape`. A lone page has the shape ()."""

    pages: Sequence[Any]
    shape: Shape
    axes: str
    data_offset: int | None
    """Where the cells start, if they are contiguous and uncompressed. Then only the first page may be listed."""

    @property
    def first(self) -> Any:
        return self.pages[0].keyframe


def find_stack(tiff: Any, notes: list[str]) -> Stack:
    _check_last_page(tiff)
    if tiff.is_ome and declared_planes(tiff) > len(tiff.pages) * tiff.pages.first.samplesperpixel + 2**16:
        raise PoolingError(_MISMATCH)
    series = [each for each in tiff.series if not _is_auxiliary(each.keyframe)] or tiff.series[:1]
    if len(series) > 1 and series[0].kind == "ome":
        raise PoolingError(f"it holds {len(series)} series ({', '.join(each.name for each in series)}); {_SPLIT}")
    stacks = [_described(tiff, each) for each in series if each.kind not in ("generic", "uniform")]
    is_laid_out = tiff.is_ome or _HYPERSTACK.search(tiff.pages.first.description)
    is_whole = all(_is_whole(tiff, stack) for stack in stacks) and (stacks or not is_laid_out)
    if not is_whole or (len(stacks) == 1 and _has_more(tiff, stacks[0])):
        # One page that was saved from a stack is a plane, and slices are slices. Any more would be a guess.
        if is_laid_out and _in_file_order(tiff, []).shape:
            raise PoolingError(_MISMATCH)
        notes.append("its description does not match its pages, so those are read as they come")
        stacks = []
    stack = stacks[0] if len(stacks) == 1 else _in_file_order(tiff, stacks)
    _check_end(tiff, stack)
    _check_segments(stack)
    if any(each.keyframe.is_reduced or len(each.levels) > 1 for each in tiff.series) and not stack.first.is_reduced:
        notes.append("read the main picture, and skipped the previews stored with it")
    return stack


def _is_auxiliary(page: Any) -> bool:
    return bool(page.is_reduced or page.is_mask)


def _is_whole(tiff: Any, stack: Stack) -> bool:
    is_listed = stack.data_offset is not None or len(stack.pages) == math.prod(stack.shape)
    return is_listed and all(page is not None and page.parent is tiff for page in stack.pages)


def _has_more(tiff: Any, stack: Stack) -> bool:
    """Whether there are pages beyond the stack's that are neither previews nor masks."""
    return not all(_is_auxiliary(tiff.pages.get(at)) for at in range(math.prod(stack.shape), len(tiff.pages)))


def _described(tiff: Any, series: Any) -> Stack:
    count, shape, axes = series.size // series.keyframe.size, list[int](), ""
    for size, letter in zip(series.shape, series.axes, strict=True):
        if size > 1 and math.prod(shape) < count:
            shape.append(size)
            known = "TZCAPRHE" if series.kind == "ome" else "TZC"
            axes += letter if letter in known else SLICES if series.kind == "imagej" else OTHER
    if math.prod(shape) != count:
        shape, axes = [count], OTHER
    if count > len(tiff.pages) and (len(tiff.pages) > 1 or not _is_followed_by_cells(tiff, series.keyframe)):
        return Stack([series.keyframe], tuple(shape), axes, None)
    pages = list(series) if series.dataoffset is None else [series.keyframe]
    return Stack(pages, tuple(shape), axes, series.dataoffset)


def _is_followed_by_cells(tiff: Any, page: Any) -> bool:
    """As in a stack that has only its first page's tags, which is how ImageJ saves all over 4 GB."""
    return bool(page.is_final and page.offset < page.dataoffsets[0] + page.nbytes < tiff.filehandle.size)


def _in_file_order(tiff: Any, stacks: Sequence[Stack]) -> Stack:
    """The pages in the file's order, as when they were saved one by one."""
    everything = [tiff.pages.get(at) for at in range(len(tiff.pages))]
    pages = [page for page in everything if not _is_auxiliary(page)] or everything[:1]
    kinds = {(page.shaped, page.dtype, page.photometric, page.bitspersample): page for page in pages}
    if len(kinds) > 1:
        listed = " and ".join(f"{by(page.shape)} {page.dtype}" for page in kinds.values())
        raise PoolingError(f"its {len(pages)} pages differ in size, type or colours ({listed}); {_SPLIT}")
    if len(pages) == 1:
        return Stack(pages, (), "", pages[0].dataoffsets[0] if pages[0].is_final else None)
    shape = (len(stacks), *stacks[0].shape) if stacks else (len(pages),)
    if math.prod(shape) != len(pages) or any(stack.shape != shape[1:] for stack in stacks):
        raise PoolingError(f"its {len(stacks)} stacks do not make one array; {_SPLIT}")
    return Stack(pages, shape, OTHER + stacks[0].axes if stacks else OTHER, None)


def _check_last_page(tiff: Any) -> None:
    """tifffile stops at a page that it cannot find, and gives those before it."""
    if not tiff.pages:
        raise damaged("it has no page")
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize) and not tiff.is_scanimage:
        raise damaged(f"the page after page {len(tiff.pages)} is missing")


def _check_end(tiff: Any, stack: Stack) -> None:
    size, first, count = tiff.filehandle.size, stack.first, math.prod(stack.shape)
    if stack.data_offset is None:
        end = max(sum(part) for page in stack.pages for part in zip(page.dataoffsets, page.databytecounts, strict=True))
    else:
        end = stack.data_offset + count * first.nbytes
    # tifffile takes such a stack for one page once it is cut short.
    if count == first.samplesperpixel == 1 and _is_followed_by_cells(tiff, first):
        end += ((tiff.imagej_metadata or {}).get("images", 1) - 1) * first.nbytes
    if end > size:
        raise damaged(f"it ends at byte {size} of {end}")


def _check_segments(stack: Stack) -> None:
    for page in stack.pages if stack.data_offset is None else ():
        key = page.keyframe
        ratio = _MOST_RATIO.get(getattr(key.compression, "name", "").removeprefix("ADOBE_"), MOST_SEGMENT_BYTES)
        capacity = sum(count * ratio or MOST_EMPTY_SEGMENT_BYTES for count in page.databytecounts)
        bits = int(np.min(key.bitspersample))
        segment_bytes, page_bytes = (math.prod(shape) * bits // 8 for shape in (key.chunks, key.shape))
        if len(page.dataoffsets) < math.prod(key.chunked) or capacity < max(segment_bytes, page_bytes):
            raise damaged(f"its strips or tiles cannot hold {by(key.shape)} cells")
        if segment_bytes > MOST_SEGMENT_BYTES or key.size * len(stack.pages) > MOST_CELLS:
            limits = f"{MOST_CELLS:,} cells, and {MOST_SEGMENT_BYTES >> 30} GiB in a strip or tile"
            raise PoolingError(f"a TIFF that is tiled or compressed may have at most {limits}; {_SPLIT}")
