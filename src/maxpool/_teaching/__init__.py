"""Shows a learner each step of 2-D pooling, and what it does to a picture.

`walk` holds the steps as data, and `sizes` and `lesson` put them into `words`. `text` and `poster` (SVG, made of
`drawing` and `svg`) are the still views, and `page` is the playground. `previews` turns pictures into `shades` and lays
them on a `sheet`.
"""

from .explanation import Explanation, explain
from .previews import Preview, preview
from .sizes import size_working
from .walk import Step

__all__ = ["Explanation", "Preview", "Step", "explain", "preview", "size_working"]
