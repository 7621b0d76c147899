"""Shows a learner each step of 2-D pooling.

`walk` holds the steps as data, and `sizes` and `lesson` put them into `words`. `text`, `poster` (SVG) and `page`
(HTML) are the views; the last two share the pictures of `drawing`, which are made of `svg`.
"""

from .explanation import Explanation, explain
from .sizes import size_working
from .walk import Step
from .words import LANGUAGES

__all__ = ["LANGUAGES", "Explanation", "Step", "explain", "size_working"]
