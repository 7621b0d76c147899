"""Shows a learner each step of 2-D pooling, and what it does to an image.

`walk` computes the steps. `lesson` and `sizes` choose the sentences about them, in the language of `words`. Three
modules display a lesson: `text` for a terminal, `poster` as SVG (with `drawing` and `svg`), and `page` as the
playground. `previews` shows images before and after pooling (with `colours` and `sheet`).
"""

from .explanation import Explanation, explain
from .previews import Preview, preview
from .sizes import size_working
from .walk import Step

__all__ = ["Explanation", "Preview", "Step", "explain", "preview", "size_working"]
