import io
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from rich.console import Console

from maxpool import PoolingError, explain
from maxpool._teaching.drawing import AMBER
from tests.support import TUTORIAL
from tests.teaching.cases import CASES

SVG = "{http://www.w3.org/2000/svg}"


def printed(explanation, **options):
    console = Console(file=io.StringIO(), _environ={}, legacy_windows=False, **options)
    console.print(explanation, soft_wrap=True)
    return console.file.getvalue()


def test_a_step_in_plain_text():
    assert """
Step 2 of 4: dropped
       0   1   2   3   4
                 +...........+
   0   1   2   0 :{3}  1  ~~~:
   1   0   1   2 :(3)  1  ~~~:
   2   1   2   1 : 0   0  ~~~:
                 +...........+
   3   5   2   3   1   1  ~~~
   4   2   1   0   1   1  ~~~
      ~~~ ~~~ ~~~ ~~~ ~~~ ~~~
  max(3, 1, 3, 1, 0, 0) = 3
  The window hangs over the edge; ceil_mode=False drops it.
  3 would win, at row 0, column 3.
  2 cells tie, and the first in row-major order wins.
""" in str(explain(TUTORIAL, 3))


def test_no_dropped_window_has_a_gold_winner_in_the_svg(tmp_path):
    explain(TUTORIAL, 3).save(tmp_path / "walk.svg")
    # The legend, and the one kept window with its output.
    assert (tmp_path / "walk.svg").read_text("utf-8").count(f'fill="{AMBER}"') == 3


def test_padding_holes_and_overhang_differ_without_colour():
    text = str(explain([[4, 5, 6]], (1, 3), 3, (0, 1), (1, 2), ceil_mode=True))
    assert "|///  x  [5]  x  ///|" in text
    assert "|[6] /// ~~~|" in str(explain([[4, 5, 6]], (1, 3), 3, (0, 1), ceil_mode=True))


def test_the_gradient_adds_up_where_windows_share_a_winner():
    assert str(explain([[1, 9, 1, 0]], (1, 2), 1)).endswith("   0   0   2   1   0")


@pytest.mark.parametrize("case", CASES)
def test_colour_only_repeats_the_plain_text(case):
    input, arguments = CASES[case]
    explanation = explain(input, **arguments)
    coloured = printed(explanation, width=120, force_terminal=True, color_system="standard")
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == printed(explanation, width=120) == f"{explanation}\n"
    assert str(explanation).isascii()


def test_show_prints_plain_text_into_a_pipe(capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    explanation = explain(TUTORIAL, 3)
    explanation.show()
    assert capsys.readouterr().out == f"{explanation}\n"


def test_a_narrow_console_cuts_no_sentence_short():
    explanation, console = explain(TUTORIAL, 3), Console(file=io.StringIO(), width=40, color_system=None)
    console.print(explanation)
    assert console.file.getvalue().split() == str(explanation).split()


def test_a_wide_grid_comes_in_blocks_that_fit():
    text = printed(explain(np.arange(1000, 1030)[None], (1, 2)), width=40)
    grid = text[text.index("Input") : text.index("Output size")]
    assert max(map(len, grid.splitlines())) <= 40
    assert re.findall(r"\d{4}", grid) == [str(number) for number in range(1000, 1030)]


@pytest.mark.parametrize(
    ("numbers", "dtype", "maximum"),
    [
        ([0.1, 0.25], "float32", "max(0.1, 0.25) = 0.25"),
        ([-0.0, 0.0], "float16", "max(-0, 0) = -0"),
        ([1 / 3, 12345.678], "float64", "max(0.333, 12346) = 12346"),
        ([1.0, 1 + 2**-52], "float64", "max(1, 1.0000000000000002) = 1.0000000000000002"),
        ([0.12345678, 0.12346789], "float64", "max(0.12346, 0.12347) = 0.12347"),
        ([123440000.0, 123440000.125], "float64", "max(123440000, 123440000.1) = 123440000.1"),
        ([5e-324, 1.7976931348623157e308], "float64", "max(5e-324, 1.8e+308) = 1.8e+308"),
        ([2**64 - 2, 2**64 - 1], "uint64", "max(18446744073709551614, 18446744073709551615) = 18446744073709551615"),
    ],
)
def test_no_loser_looks_like_the_winner(numbers, dtype, maximum):
    assert maximum in str(explain(np.array([numbers], dtype), (1, 2)))


def test_rounding_is_declared_and_the_winner_is_given_in_full():
    text = str(explain([[0.123456789, 0.987654321]], (1, 2)))
    assert "rounded to 3 or more significant digits" in text
    assert "0.987654321 wins" in text
    assert "significant" not in str(explain([[2**60]], 1))


@pytest.mark.parametrize("case", CASES)
def test_chinese_leaves_only_code_in_english(case, tmp_path):
    input, arguments = CASES[case]
    explanation = explain(input, **arguments, lang="zh")
    explanation.save(tmp_path / "walk.svg")
    page = re.sub(r"<style>.*?</style>|<script.*?</script>", "", explanation._repr_html_(), flags=re.DOTALL)
    page = re.sub(r"<[^>]*>", " ", page)
    shown = " ".join([str(explanation), page, *ElementTree.parse(tmp_path / "walk.svg").getroot().itertext()])
    code = "kernel_size stride padding dilation ceil_mode same True False max floor ceil nan NaN inf input plane"
    code += " JavaScript PyTorch"
    assert set(re.findall(r"[A-Za-z_]{2,}", shown)) <= set(code.split())


@pytest.mark.parametrize("case", CASES)
def test_the_svg_has_every_step_and_needs_nothing_else(case, tmp_path):
    input, arguments = CASES[case]
    explanation = explain(input, **arguments)
    explanation.save(tmp_path / "walk.svg")
    root = ElementTree.parse(tmp_path / "walk.svg").getroot()
    assert {node.tag.removeprefix(SVG) for node in root.iter()} <= {"svg", "title", "g", "rect", "path", "text"}
    headings = [node.text for node in root.iter(f"{SVG}text") if re.search(r"\d: (output|dropped)", node.text)]
    assert [heading.split(": ")[1] for heading in headings] == [
        f"output {step.output}" if step.kept else "dropped" for step in explanation.steps
    ]


@pytest.mark.parametrize(
    ("name", "start"), [("a.SVG", "<svg"), ("a.html", "<!DOCTYPE"), ("a.htm", "<!DOCTYPE"), ("图.txt", "最大池化")]
)
def test_the_suffix_chooses_the_format(name, start, tmp_path):
    explain(TUTORIAL, 3, lang="zh").save(str(tmp_path / name))
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


def test_an_unknown_suffix_writes_nothing(tmp_path):
    with pytest.raises(PoolingError, match="end the name in .svg, .html or .txt"):
        explain(TUTORIAL, 3).save(tmp_path / "walk.png")
    assert not list(tmp_path.iterdir())


def test_explaining_imports_neither_rich_nor_an_extra():
    program = (
        "import sys, maxpool; walk = maxpool.explain([[1]], 1); str(walk); walk._repr_html_();"
        "assert not {'rich', 'torch', 'dask', 'PIL'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_pictures_and_playgrounds_in_the_docs_are_current(tmp_path):
    repository = Path(__file__).parents[2]
    subprocess.run([sys.executable, repository / "scripts/draw_pictures.py", tmp_path], check=True)
    drawn = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.*")]
    assert len(drawn) == 10
    for path in drawn:
        kept = repository / "docs" / path
        assert kept.exists()
        if path.suffix != ".png":  # Those depend on the machine's fonts.
            assert (tmp_path / path).read_text("utf-8") == kept.read_text("utf-8"), "run scripts/draw_pictures.py"
