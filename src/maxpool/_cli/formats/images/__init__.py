"""Images in and out, through Pillow. Importing this package imports Pillow, or says how to get it."""

from ...._core.errors import missing_extra

try:
    from .reading import read_image
    from .writing import check_image, write_image
except ModuleNotFoundError as error:
    raise missing_extra("reading or writing an image", "pillow", "image") from error

__all__ = ["check_image", "read_image", "write_image"]
