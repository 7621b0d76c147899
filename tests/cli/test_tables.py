import json
import pprint
import re
import tracemalloc

import numpy as np
import pytest

from maxpool import PoolingError
from maxpool._cli.formats.tables import MOST_BYTES, Dialect, read_table, text_of
from tests.support import assert_same_bits

GAP = object()
INTEGERS = np.array([[7, -2, 30], [4, 5, 6]])
FLOATS = np.array([[1.5, -2, 1234.25], [4, 0.125, 6]])


def read(text, **flags):
    notes = []
    text = text if isinstance(text, str) else text.decode(json.detect_encoding(text), errors="replace")
    return read_table(text, Dialect(**flags), notes), notes


@pytest.mark.parametrize(
    "text",
    [
        "7,-2,30\n4,5,6",
        "7, -2, 30\r\n4, 5, 6\r\n\r\n",
        "7,-2,30\r4,5,6\r",
        "7\t-2\t30\n4\t5\t6\n",
        "7,\t-2,\t30\n4,\t5,\t6\n",
        "  7  -2  30\n  4   5   6\n",
        "7 -2\t30\n4\t5 6\n",
        "7\xa0-2\xa030\n4\xa05\xa06\n",
        "7\u3000-2\u300030\n4\u30005\u30006\n",
        "7;-2;30\n4;5;6\n",
        "7|-2|30\n4|5|6\n",
        "7 -2 30;\n4 5 6;\n",
        "7, -2, 30;\n4, 5, 6\n",
        "7，-2，30\n4，5，6\n",
        "7、-2、30\n4、5、6\n",
        "\uff17,\u22122,\uff13\uff10\n+4,05,6\n",
        '"7","-2","30"\n"4","5","6"\n',
        "\ufeff7,-2,30\n4,5,6\n",
        *("7\t-2\t30\r\n4\t5\t6\r\n".encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        "7,-2,30\r\r\n4,5,6\r\r\n",
        "[[ 7 -2 30]\n [ 4  5  6]]\n",
        "[[7, -2, 30], [4, 5, 6]]",
        "\x1b[1m[[\x1b[36m7\x1b[0m, -2, 30], [4, 5, 6]]",
        "[\n  [7, -2, 30],\n  [4, 5, 6],\n]\n",
        "[7, -2, 30]\n[4, 5, 6]\n",
        "[[ 7 -2\n  30]\n [ 4  5\n   6]]\n",
        "array([[ 7, -2, 30],\n       [ 4,  5,  6]])",
        "Out[3]: array([[ 7, -2, 30],\n       [ 4,  5,  6]], shape=(2, 3))",
        ">>> x = torch.tensor(\n[[7, -2, 30],\n [4, 5, 6]])",
        "result: tensor([[7, -2, 30], [4, 5, 6]], device='cuda:0', grad_fn=<MaxPool2DWithIndicesBackward0>)",
        "[[np.int64(7), np.int64(-2), np.int64(30)], [np.int64(4), np.int64(5), np.int64(6)]]",
        "input tensor([[7, -2, 30],\n        [4, 5, 6]])",
        "the input is [[ 7 -2 30]\n [ 4  5  6]]",
        "torch.Size([2, 3]) tensor([[7, -2, 30], [4, 5, 6]])",
        "(2, 3) [[ 7 -2 30]\n [ 4  5  6]]",
        "Array([[7, -2, 30], [4, 5, 6]])",
        "【【7，-2，30】，【4，5，6】】",
    ],
)
def test_a_table_with_nothing_to_skip_is_read_in_silence(text):
    array, notes = read(text)
    assert_same_bits(array, INTEGERS)
    assert notes == []


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("a,b,c\n7,-2,30\n4,5,6\n", "heading on line 1: 'a,b,c'"),
        ("x1 x2 x3\n7 -2 30\n4 5 6\n", "heading on line 1"),
        ("Heat map, run 3; final\n7 -2 30\n4 5 6\n", "heading on line 1"),
        ("e1,e2,e3\n7,-2,30\n4,5,6\n", "heading on line 1"),
        ("mass [1] x y\n7 -2 30\n4 5 6\n", "heading on line 1"),
        ("Table 1\n7 -2 30\n4 5 6\n", "heading on line 1"),
        ("Exported,2024,\nBy,me,\n,,\na,b,c\nmm,%,-\n7,-2,30\n4,5,6\n", "heading on line 5"),
        ("输入矩阵\n甲,乙,丙\n7,-2,30\n4,5,6\n".encode("gbk"), "heading on line 2"),
        ("café;b;c\n7;-2;30\n4;5;6\n".encode("cp1252"), "'caf\ufffd;b;c'"),
        ("# made by hand\n7,-2,30 # top\n#4,4,4\n4,5,6\n", "comment on line 1, and 2 more"),
        ("7,-2,30\n\n  \n4,5,6\n", "blank line on line 2, and 1 more"),
        ("7,-2,30\n4,5,6\n,,\n", "row of empty cells on line 3"),
        ("7,-2,30,\n4,5,6,\n", "1 empty column"),
        (",,,\n,7,-2,30\n,4,5,6\n", "1 empty column"),
        ("7\t-2\t30\t\n4\t5\t6\t\n", "1 empty column"),
        ("sep=;\n7;-2;30\n4;5;6\n", "'sep=;'"),
        ("```csv\n7,-2,30\n4,5,6\n```\n", "code fence on line 1"),
        ("| a | b | c |\n|---|---|---|\n| 7 | -2 | 30 |\n| 4 | 5 | 6 |\n", "heading on line 2"),
        (",0,1,2\n0,7,-2,30\n1,4,5,6\n", "column 1, which numbers the rows"),
        (",a,b,c\n0,7,-2,30\n1,4,5,6\n", "column 1, which numbers the rows"),
        ("   0  1   2\n0  7 -2  30\n1  4  5   6\n", "column 1, which numbers the rows"),
        ("0  1   2\n0  7 -2  30\n1  4  5   6\n", "column 1, which numbers the rows"),
        ('"a" "b" "c"\n"1" 7 -2 30\n"2" 4 5 6\n', "column 1, which numbers the rows"),
        ('"a","b","c"\n"1",7,-2,30\n"2",4,5,6\n', "column 1, which numbers the rows"),
        ("0,1,2\n0,7,-2,30\n1,4,5,6\n", "column 1, which numbers the rows"),
        ("Run 3\n   0  1   2\n0  7 -2  30\n1  4  5   6\n", "line 2: '   0  1   2'\nskipped column 1"),
        ("Heat,,,\n,a,b,c\n0,7,-2,30\n1,4,5,6\n", "line 2: ',a,b,c'\nskipped column 1"),
        ("tensor([[7, -2, 30], [4, 5, 6]])\ntorch.Size([2, 3])", "'torch.Size([2, 3])' after the array"),
        (">>> x\narray([[7, -2, 30], [4, 5, 6]])\n>>> x.shape\n(2, 3)\n>>> ", "'>>>' after the array"),
        ("In [3]: x\nOut[3]:\narray([[7, -2, 30], [4, 5, 6]])\n\nIn [4]: ", "'In [4]:' after the array"),
        ("torch.Size([2, 3])\ntensor([[7, -2, 30], [4, 5, 6]])", "'torch.Size([2, 3])'"),
        ("Parameter containing:\ntensor([[7, -2, 30], [4, 5, 6]])", "'Parameter containing:'"),
        ("(2, 3)\n[[7 -2 30]\n [4 5 6]]", "heading on line 1"),
        ("2×3 Matrix{Int64}:\n 7 -2 30\n 4 5 6\n", "heading on line 1"),
        ("# name: A\n# type: matrix\n# rows: 2\n# columns: 3\n 7 -2 30\n 4 5 6\n", "comment on line 1"),
        ("shape: [2, 3]\n7 -2 30\n4 5 6\n", "heading on line 1"),
        ("tensor([[ 7, -2, 30],\n        [ 4,  5,  6]], dtype=torch.int32)", "'dtype=torch.int32'"),
    ],
)
def test_what_is_skipped_is_told(text, note):
    array, notes = read(text)
    assert_same_bits(array, INTEGERS)
    assert note in "\n".join(notes)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,1234.25\n4,.125,6.\n",
        "1.5E+00,-2e0,1.23425e3\n4,125e-3,6\n",
        "1.5;-2;1234.25\n4;0.125;6\n",
        "1,5;-2;1234,25\n4;0,125;6\n",
        "1,5; -2; 1.234,25\n4; 0,125; 6\n",
        "1,5;-2;1\u202f234,25\n4;0,125;6\n",
        "1,5\t-2\t1234,25\n4\t0,125\t6\n",
        "1,5\t-2\t1 234,25\n4\t0,125\t6\n",
        "1,5 -2 1234,25\n4 0,125 6\n",
        '"1,5",-2,"1234,25"\n4,"0,125",6\n',
        '1.5,-2,"1,234.25"\n4,0.125,6\n',
        "1.5;-2;1'234.25\n4;0.125;6\n",
        "tensor([[ 1.5000e+00, -2.0000e+00,  1.23425e+03],\n [4., 0.1250, 6.]], requires_grad=True)",
    ],
)
def test_decimal_marks_and_thousands(text):
    assert_same_bits(read(text)[0], FLOATS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("nan,NaN,inf\n-Inf,Infinity,-0\n", [[np.nan, np.nan, np.inf], [-np.inf, np.inf, -0.0]]),
        ("nan nan\n1 2\n", [[np.nan, np.nan], [1, 2]]),
        ("[[nan -inf]]", [[np.nan, -np.inf]]),
        ("9007199254740993,-9223372036854775808", [[2**53 + 1, -(2**63)]]),
        ("18446744073709551615,1", np.array([[2**64 - 1, 1]], np.uint64)),
        ("9007199254740992,0.5", [[2.0**53, 0.5]]),
        ("True,FALSE\nfalse,true", [[True, False], [False, True]]),
        ("[[ True False]]", [[True, False]]),
        ("5", [[5]]),
        ("height\n1.5\n2\n", [[1.5], [2]]),
        ("  My matrix\n  1 7 8\n  2 4 5\n", [[1, 7, 8], [2, 4, 5]]),
        ("1,5\n2,5\n", [[1, 5], [2, 5]]),
        ("1.234\t5.678\n", [[1.234, 5.678]]),
        ("100 200\n300 400\n", [[100, 200], [300, 400]]),
        ("[1, 2, 3]", [[1, 2, 3]]),
        ("tensor([[[[1., 2.],\n\n [3., 4.]]]])", [[[[1.0, 2], [3, 4]]]]),
    ],
)
def test_values_and_types(text, expected):
    assert_same_bits(read(text)[0], np.asarray(expected))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("# only this\n", "no row of numbers"),
        ("a,b\nc,d\n", "no row of numbers was found; line 2 reads 'c,d'"),
        ("1,2,3\n4,5\n6,7,8\n", "line 2 has 2 cells, but line 1 has 3"),
        ("1,2\n3,4,5\n6,7,8\n", "line 1 has 2 cells, but line 2 has 3"),
        ("1,2,3\n4,5,6\n7", "line 3 has 1 cell,"),
        ("1 2 3\n4,5,6\n7,8,9\n", "line 1 has 1 cell,"),
        ("1\n2\n3 400\n", "line 3 has 2 cells,"),
        ("1,2,3\n4,,6\n", "line 2, column 2: the cell is empty"),
        (",2,3\n4,5,6\n", "line 1, column 1: the cell is empty"),
        ("1,2,\n4,5,6\n", "line 1, column 3: the cell is empty"),
        ("1\t\t3\n4\t\t6\n", "line 1, column 2: the cell is empty"),
        ("a,b,c\n1,2,\n4,5,\n", "line 2, column 3: the cell is empty"),
        ("1\t\n\t2\n", "line 1, column 2: the cell is empty; write a number there, or use --nodata nan"),
        ("1\t2\n3\t\n\t4\n", "line 2, column 2: the cell is empty"),
        ("[1 2 3; 4 5]", "line 1, character 9: this list has 2 cells, but those before it have 3"),
        ("[1 2 3\n 4 5]", "line 2, character 2: this list has 2 cells"),
        ("[1 2; 3 x]", "line 1, character 9: 'x' is not a number"),
        ("[1 2; 3 4]'", "follows the array"),
        ("A =\n\n   1.0e+03 *\n\n  1.5  2.0\n", "line 3: '1.0e+03 *' shows a MATLAB printout"),
        ("Columns 1 through 2\n1 2\n3 4\nColumn 3\n5\n6\n", "a MATLAB printout, which is wrapped"),
        ("     [,1] [,2]\n[1,]    1    5\n[2,]    3    4\n", "an R printout; use write.table"),
        ("DSAA\n2 2\n0 1\n0 1\n1 5\n1 5\n3 4\n", "a Surfer grid"),
        ("north: 2\nsouth: 0\neast: 2\nwest: 0\nrows: 2\ncols: 2\nmultiplier: 10\n1 5\n3 4\n", "a GRASS grid"),
        ("%%MatrixMarket matrix array real general\n2 1\n1\n5\n", "a Matrix Market file"),
        ("scale_factor = 0.1\n1 5\n3 4\n", "line 1: 'scale_factor = 0.1' states a scale"),
        ("rows: 3\ncols: 4\n1 5 2 8 3 4\n9 0 7 7 7 7\n", "'rows: 3' states a shape, but the numbers stand as 2x6"),
        ("# Array shape: (2, 2, 2)\n1 5\n2 8\n3 4\n9 0\n", "states a shape, but the numbers stand as 4x2"),
        ("# shape: (3, 4)\n1 5 2 8 3 4\n9 0 7 7 7 7\n", "states a shape"),
        ("1,2\n3,x\n", "line 2, column 2: 'x' is not a number"),
        ("#DIV/0!,2\n4,5\n", "'#DIV/0!' is not a number; leave it empty, and use --nodata nan"),
        ("1,x,3\n4,5,6\n", "line 1, column 2: 'x' is not a number"),
        ("x,y,3\n4,5,6\n7,8,9\n", "line 1, column 1: 'x' is not a number"),
        ("1,2,x\n4,5,6,7\n", "line 2 has 4 cells, but line 1 has 3"),
        ("1 2 3 <- the top row\n4 5 6\n", "leave out the remarks with --columns 1-3"),
        ("1,2\n3,4\ntotal,6\n", "line 3, column 1: 'total' is not a number"),
        ("NA,NA\n1,2\n", "line 1, column 1: 'NA' is not a number; use --nodata nan"),
        ("1,2\n#N/A,4\n5,6\n", "line 2, column 1: '#N/A' is not a number"),
        ("1,2\n#DIV/0!,4\n5,6\n", "'#DIV/0!' is not a number"),
        ("1,2\n####,4\n5,6\n", "'####' is not a number"),
        ("5%,6%\n1,2\n", "'5%' is not a number"),
        ("1,10²\n1,2\n", "'10²' is not a number"),
        ("1,2\n1_000,0x10\n", "'1_000' is not a number"),
        ("1,2\n3,True\n", "'True' stands among numbers"),
        ('1,2\n3,"4', "line 2, column 2"),
        ("1,2\n3,4e", "'4e' is not a number"),
        ("1,5;2.5\n", "line 1, column 2: '2.5' does not suit the table's decimal comma"),
        ("1,1e999\n", "line 1, column 2: '1e999' is too large"),
        ("1,18446744073709551616\n", "line 1, column 2: no 64-bit integer type holds"),
        ("-1,18446744073709551615\n", "no 64-bit integer type holds"),
        ("0.5,9007199254740993\n", "line 1, column 2: the integer '9007199254740993' would be rounded"),
        pytest.param("1," + "9" * 5000, "at most 1000 characters", id="long cell"),
        (b"1,2\n3,\x004\n", "line 2 holds the control character"),
        ("1,2\n3,4\n".encode("utf-16")[:-1], "line 2: '3,4\ufffd' cannot be decoded"),
        ("1 2 ... 9\n1 2 ... 9\n", "line 1, column 3: the printout is cut with '...'"),
        ("1 2 3\n...\n4 5 6\n", "line 2, column 1: the printout is cut with '...'"),
        ("[[1 2]\n ...\n [3 4]]", "line 2, character 2: the printout is cut with '...'"),
        ("tensor([[1., 2.,  ..., 9.]])", "cut with '...'"),
        ("[[1, 2],\n [3]]", "line 2, character 2: this list has 1 cell, but those before it have 2"),
        ("[[1, 2],\n [3, 4", "line 2, character 2: this '[' is never closed"),
        ("tensor([[1, 2]], dtype=tor", "a ')' is missing"),
        ("tensor(", "does not start with '['"),
        ("1,2\n3,4\n[5,6]", "line 3, column 1: '[5' is not a number"),
        ("[[1,,2]]", "character 5: a cell is empty"),
        ("[[1,5 2,5]]", "some members of this list have a comma"),
        ("[[1, 2], 3]", "numbers and lists stand side by side"),
        ("[1, [2]]", "numbers and lists stand side by side"),
        ("[[], [1]]", "this list has 1 cell, but those before it have 0"),
        ("[[]]", "holds no numbers"),
        ("[[1, 2],\n [3, x]]", "line 2, character 6: 'x' is not a number"),
        ("[[1, 2+3]]", "'2+3' is not a number"),
        ("[[1, open('a')]]", "line 1, character"),
        ("np.array([[1, 2]]).T", "'.T' follows the array"),
        ("[[1, 2]] * 2", "'* 2' follows the array"),
        ("[[1, 2]]]", "']' follows the array"),
        ("[[1, 2]]\n[[3, 4]]", "line 2, character 1: '[[3, 4]]' follows the array"),
        (">>> x\n[[1, 2]]\n>>> y\n[[3, 4]]", "follows the array"),
        pytest.param("[" * 100_000, "nested at most 32 deep", id="deep"),
    ],
)
def test_refusals_name_the_cause_and_place(text, message):
    with pytest.raises(PoolingError) as refusal:
        read(text)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "flag", "flags", "expected"),
    [
        ("1,234;5\n", "--decimal comma to read it as 1.234", {"decimal": ","}, [[1.234, 5]]),
        ("1,234\t5\n", "--decimal point to read it as 1234", {"decimal": "."}, [[1234, 5]]),
        ("1.234;5\n", "--decimal comma to read it as 1234", {"decimal": ","}, [[1234, 5]]),
        ("1,5 200,5\n", "--delimiter space", {"delimiter": " "}, [[1.5, 200.5]]),
        ("1,5 200,5\n", "--delimiter comma", {"delimiter": ","}, [[1, 5200, 5]]),
        ("depth,10,20\n1,2,3\n", "--skip-rows 1", {"skip_rows": 1}, [[1, 2, 3]]),
        ("r1,1,2\nr2,3,4\n", "--skip-columns 1", {"skip_columns": 1}, [[1, 2], [3, 4]]),
        (",a,b\nr1,1,2\nr2,3,4\n", "--skip-columns 1", {"skip_columns": 1}, [[1, 2], [3, 4]]),
        ("Heat\n,a,b\nr1,1,2\nr2,3,4\n", "--skip-columns 1", {"skip_columns": 1}, [[1, 2], [3, 4]]),
        (",a,b\n9,1,2\n5,3,4\n", "--skip-columns 1", {"skip_columns": 1}, [[1, 2], [3, 4]]),
        (",a,b\n9,1,2\n5,3,4\n", "--skip-columns 0", {"skip_columns": 0}, [[9, 1, 2], [5, 3, 4]]),
        ("2024-01-05\n1,2\n3,4\n", "--skip-rows 1", {"skip_rows": 1}, [[1, 2], [3, 4]]),
    ],
)
def test_an_ambiguous_table_names_the_flag_that_settles_it(text, flag, flags, expected):
    with pytest.raises(PoolingError, match=flag):
        read(text)
    assert_same_bits(read(text, **flags)[0], np.array(expected))


def test_a_decimal_comma_makes_one_column_of_a_table_with_no_other_sign():
    assert_same_bits(read("1,5\n2,5\n", decimal=",")[0], np.array([[1.5], [2.5]]))


def test_a_long_column_of_decimal_commas_under_one_name_is_a_doubt():
    with pytest.raises(PoolingError, match="--decimal comma"):
        read("Regen\n" + "1,5\n2\n" * 2000)


def test_thousands_are_told():
    assert read("1;2 500\n")[1] == ["line 1, column 2: read '2 500' as 2500, and the like"]


def test_the_size_limit(maxpool):
    assert "at most 32 MiB" in maxpool("apply - -k 1", b"1" * (MOST_BYTES + 1)).error


@pytest.mark.parametrize(
    "text",
    [
        "A = [7 -2 30\n4 5 6];",
        "[7 -2 30; 4 5 6]",
        "[7,-2,30;4,5,6;]",
        ">> A = [\n  7, -2, 30;\n  4, 5, 6\n];",
        "[7 -2 30\n 4 5 6]",
        "A = [7 -2 ...\n 30;\n 4 5 6]",
    ],
)
def test_a_matrix_in_one_pair_of_brackets(text):
    array, notes = read(text)
    assert_same_bits(array, INTEGERS)
    assert notes == []


@pytest.mark.parametrize("step", [1, 1000, 0.37])
@pytest.mark.parametrize("size", [24, 25, 48, 100])
def test_a_wrapped_vector_stays_one_row(size, step):
    vector = np.arange(size) * step
    for text in (str(vector), f"x: {vector}", repr(vector), pprint.pformat(vector.tolist(), compact=True)):
        assert read(text)[0].shape == (1, size)


def test_lines_that_may_be_a_matrix_or_a_wrapped_row_are_refused():
    text = f"A = {np.arange(48)}"
    with pytest.raises(PoolingError, match="end the first with ';' for a matrix, or double the brackets"):
        read(text)
    assert_same_bits(read(text.replace("\n", ";\n"))[0], np.arange(48).reshape(2, 24))
    assert_same_bits(read(text.replace("[", "[[").replace("]", "]]"))[0], np.arange(48).reshape(1, 48))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,,3\nNA,n/a,#N/A\n#n/a,5,\n", [[1, GAP, 3], [GAP] * 3, [GAP, 5, GAP]]),
        (",,\n1,2,3\n,,\n", [[GAP] * 3, [1, 2, 3], [GAP] * 3]),
        ("Title,,\n,,\na,b,c\n,,\nNA,,\n1,2,3\n", [[GAP] * 3, [GAP] * 3, [1, 2, 3]]),
        ("1\t\n\t2\n\t\n", [[1, GAP], [GAP, 2], [GAP, GAP]]),
        ("1;\n;2\n", [[1, GAP], [GAP, 2]]),
        ("1,2,\n3,4,\n", [[1, 2, GAP], [3, 4, GAP]]),
        (",a,b\n0,,\n1,4,\n", [[GAP, GAP], [4, GAP]]),
        ('x\n1\n\n""\n# a comment\n4\n', [[1], [GAP], [GAP], [4]]),
        ("1,2\n\n3,\n", [[1, 2], [3, GAP]]),
        ("1 NA\nNA 4\n", [[1, GAP], [GAP, 4]]),
        ("True,\nFalse,true\n", [[1, GAP], [0, 1]]),
        ("[[1, NA], [3, 4]]", [[1, GAP], [3, 4]]),
    ],
)
@pytest.mark.parametrize("value", [np.nan, -9999])
def test_gaps_take_the_nodata_value(text, expected, value):
    filled = np.array([[value if cell is GAP else cell for cell in row] for row in expected])
    assert_same_bits(read(text, gap_value=value)[0], filled)


def test_gaps_go_with_a_decimal_comma(maxpool):
    assert maxpool("apply - -k 1 --nodata -9999.9", b"1,5;\n;2\n").rows == [["1.5", "-9999.9"], ["-9999.9", "2.0"]]


@pytest.mark.parametrize("header", ["", "day,a,b\n"])
@pytest.mark.parametrize("day", ["2024-01-0", "1/2/202", "2024-01-01T10:0", "4 Jan 202"])
def test_the_advice_for_dates_and_gaps_leads_to_the_answer(maxpool, header, day):
    table = f"{header}{day}1,1,\n{day}2,,\n{day}3,,7\n{day}4,3,2\n".encode()
    assert "--skip-columns 1" in maxpool("apply - -k 2x1", table).error
    assert "--nodata nan" in maxpool("apply - -k 2x1 --skip-columns 1", table).error
    assert maxpool("apply - -k 2x1 --skip-columns 1 --nodata nan", table).rows == [["1.0", "nan"], ["3.0", "7.0"]]


@pytest.mark.parametrize("heading", ["scale_factor = 0.1", "rows: 3"])
def test_a_stated_scale_or_shape_can_be_skipped(maxpool, heading):
    assert "--skip-rows" in maxpool("apply - -k 1", f"{heading}\n1 5\n".encode()).error
    assert pooled(maxpool, f"{heading}\n1 5\n", "-k 1 --skip-rows 1") == [[1, 5]]


def test_a_stated_nodata_value_is_not_skipped(maxpool):
    table = b"# nodata: 9999\n1 5 2 9999\n3 4 7 0\n"
    assert maxpool("apply - -k 2", table).error.endswith("states a no-data value; use --nodata 9999")
    assert maxpool("apply - -k 2 --nodata 9999", table).rows == [["5", "7"]]


def test_a_long_table_takes_a_few_times_its_size():
    text = "a;b\n" + "12,5;300\n" * 200_000
    tracemalloc.start()
    try:
        assert read(text)[0].shape == (200_000, 2)
        assert tracemalloc.get_traced_memory()[1] < 15 * len(text)
    finally:
        tracemalloc.stop()


def test_a_fault_far_down_a_long_table_has_its_place():
    with pytest.raises(PoolingError, match="line 100002, column 2: 'x' is not a number"):
        read("a, b\n" + "1, 2\n" * 100_000 + "3, x\n")


@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (1, 4), (3, 4), (1, 1, 2, 2), (2, 3, 2), (2, 1, 3, 2)])
@pytest.mark.parametrize("values", [[0.1, -0.0, np.inf, np.nan, 1e300, 5e-324, 1.234], [-(2**63), 7], [True, False]])
def test_what_is_written_or_printed_by_numpy_reads_back(shape, values):
    array = np.random.default_rng(0).choice(values, shape)
    texts = ["".join(text_of(array, separator)) for separator in ([None, ",", "\t"] if len(shape) == 2 else [None])]
    for text in (*texts, str(array), repr(array), str(array.tolist())):
        assert_same_bits(read(text)[0], array)


def pooled(maxpool, table, flags):
    outcome = maxpool(f"apply - {flags}", table.encode() if isinstance(table, str) else table)
    return np.array(outcome.rows, float).tolist()


def advice(maxpool, table, flags):
    """The flags that a refusal names, each with its value."""
    error = maxpool(f"apply - {flags}", table.encode() if isinstance(table, str) else table).error
    return re.findall(r"--[-a-z]+ \w+(?:[-,]\w+)*", error)


@pytest.mark.parametrize(
    ("table", "ways_out"),
    [
        # Headers of numbers
        ("0,1,2\n-3,-4,-5\n", {"--skip-rows 1": [[-3, -4, -5]], "--skip-rows 0": [[0, 1, 2], [-3, -4, -5]]}),
        ("0,1,2\n3,1,1\n", {"--skip-rows 1": [[3, 1, 1]], "--skip-rows 0": [[0, 1, 2], [3, 1, 1]]}),
        ("0,1,2\n7,1.5,1\n", {"--skip-rows 1": [[7, 1.5, 1]], "--skip-rows 0": [[0, 1, 2], [7, 1.5, 1]]}),
        ("Run\n0;1\n0,5;0,7\n", {"--skip-rows 2": [[0.5, 0.7]], "--skip-rows 1": [[0, 1], [0.5, 0.7]]}),
        ("0\n-0.5\n-2.0\n", {"--skip-rows 1": [[-0.5], [-2]], "--skip-rows 0": [[0], [-0.5], [-2]]}),
        ("0.0 1.0 2.0\n9.0 1.0 1.0\n", {"--skip-rows 1": [[9, 1, 1]], "--skip-rows 0": [[0, 1, 2], [9, 1, 1]]}),
        ("a,b\n-,-\n1,2\n", {"--skip-rows 2": [[1, 2]]}),
        ("about 3\n7\n8\n", {"--skip-rows 1": [[7], [8]]}),
        ("Regen\n1,5\n2,25\n", {"--decimal comma": [[1.5], [2.25]], "--delimiter comma": [[1, 5], [2, 25]]}),
        # Columns that may number the rows, or hold text
        (",0,1\n9,-1,-2\n", {"--skip-columns 1": [[-1, -2]], "--skip-columns 0": [[9, -1, -2]]}),
        (",0,1\nx,-1,-2\ny,3,4\n", {"--skip-columns 1": [[-1, -2], [3, 4]]}),
        ("day,hour,t\nMon,09:30,1\nTue,10:30,2\n", {"--skip-columns 2": [[1], [2]]}),
        ("start,1,2\n,3,4\n,5,6\n", {"--skip-columns 1": [[1, 2], [3, 4], [5, 6]]}),
        ("a,note,b\n1,very dry,2\n3,,4\n", {"--columns 1,3": [[1, 2], [3, 4]]}),
        ("a,b,note\n1,2,\n3,4,see 5\n", {"--columns 1-2": [[1, 2], [3, 4]]}),
        ("1,ok\n2,\n3,\n", {"--columns 1": [[1], [2], [3]]}),
        ('1,"dry, then wet; cold",2\n3,fine,4\n', {"--columns 1,3": [[1, 2], [3, 4]]}),
        ("1,5\tdry, wet\t2\n3\tcold, wet\t4\n", {"--columns 1,3": [[1.5, 2], [3, 4]]}),
        ("1\tdry; wet\n3\tcold; wet\n", {"--columns 1": [[1], [3]]}),
        ("1 2\n3 4 looks wrong\n5 6\n", {"--columns 1-2": [[1, 2], [3, 4], [5, 6]]}),
        ("day,a,note,b\nMon,1,x,2\nTue,3,y,4\n", {"--columns 2,4": [[1, 2], [3, 4]]}),
        (",a,note\n0,7,x\n1,8,y\n", {"--columns 2": [[7], [8]]}),
        # Rows without a value
        ("1,2\n,\n3,4\n", {"--nodata nan": [[1, 2], [np.nan] * 2, [3, 4]], "--nodata none": [[1, 2], [3, 4]]}),
        ("a,b\n,\n3,4\n", {"--nodata nan": [[np.nan] * 2, [3, 4]], "--nodata none": [[3, 4]]}),
        ("rain\n1\n\n3\n", {"--nodata nan": [[1], [np.nan], [3]], "--nodata none": [[1], [3]]}),
        ('""\n3\n', {"--nodata nan": [[np.nan], [3]], "--nodata none": [[3]]}),
        ('rain\n""\n3\n', {"--nodata nan": [[np.nan], [3]], "--nodata none": [[3]]}),
    ],
)
def test_each_flag_in_a_refusal_gives_its_reading(maxpool, table, ways_out):
    assert advice(maxpool, table, "-k 1") == list(ways_out)
    for flag, expected in ways_out.items():
        np.testing.assert_equal(pooled(maxpool, table, f"-k 1 {flag}"), expected)


@pytest.mark.parametrize(
    ("table", "flags", "expected"),
    [
        ("0,1,2\n-0.5,-1.0,-2.5\n", "", [[-0.5, -1, -2.5]]),
        ("0\t1\t2\n3.0\t4.0\t5.0\n", "", [[3, 4, 5]]),
        ("Run\n0;1;2;\n0,5;1,5;2;\n", "", [[0.5, 1.5, 2]]),
        ("0,1,2\n0.5,,1e-3\n", "--nodata -1", [[0.5, -1, 1e-3]]),
        ("name,0,1,2\nx,-0.5,-1.5,-2.5\n", "--skip-columns 1", [[-0.5, -1.5, -2.5]]),
        ("0,1,2\n3,4,5\n", "", [[0, 1, 2], [3, 4, 5]]),
        ("a,b,c\n0,1,2\n0.5,0.5,0.5\n", "", [[0, 1, 2], [0.5, 0.5, 0.5]]),
        ("0\n0.5\n0\n", "", [[0], [0.5], [0]]),
        ("x\n1\n2\n3\n", "", [[1], [2], [3]]),
        ('Title\n""\nrain\n1.5\n', "", [[1.5]]),
        ("Depth 3 m\nrain\n1.5\n", "", [[1.5]]),
        ("Sensor 1\n1.5\n", "", [[1.5]]),
        ("10 cm,20 cm\n1,2\n", "", [[1, 2]]),
        ("a,b,\n1,,\n", "--nodata -1", [[1, -1]]),
        ("date,close\n2020-01-01 09:30:00,100.5\n2020-01-02 09:30:00,99\n", "--skip-columns 1", [[100.5], [99]]),
        ("date,close\n2020-01-01 09:30:00,100\n2020-01-02 09:30:00,99\n", "--skip-columns 1", [[100], [99]]),
        ("2020-01-01 09:30:00;100,5\n", "--skip-columns 1", [[100.5]]),
        ("Jan 4, 2024\t1\t2\n", "--skip-columns 1", [[1, 2]]),
        ("Report, final\nMon 1,5 2,5\n", "--skip-columns 1", [[1.5, 2.5]]),
        ("Run 3\n1 Jan 2020 1.5\n", "--skip-columns 3", [[1.5]]),
        ("2020-01-01 09:30:00 1.5\n", "--skip-columns 2", [[1.5]]),
        ("date,open,close\n1/2/2020,1,2\n", "--columns close,OPEN", [[2, 1]]),
        ("Prices\ndate,open,close\n,EUR,EUR\n1/2/2020,1,2\n", "--columns open,3", [[1, 2]]),
        ("date,open,close\n1/2/2020,1,2\n", "--skip-rows 1 --columns close", [[2]]),
        ("# a b c\n1 2 3\n", "--columns c", [[3]]),
        ("   a  b\n0  7  8\n1  5  6\n", "--columns a", [[7], [5]]),
        ("city,2019,2020\nRome,1,2\n", "--columns 2020", [[2]]),
        ("0,1,2\n0.5,1.5,2.5\n", "--columns 0,3", [[0.5, 2.5]]),
        ("1,2,3,4\n5,6,7,8\n", "--columns 4,1-2", [[4, 1, 2], [8, 5, 6]]),
        ("[[1, 2, 3], [4, 5, 6]]", "--columns 2-3", [[2, 3], [5, 6]]),
        ("Größe;b\n1;2\n".encode("cp1252"), "", [[1, 2]]),
    ],
)
def test_the_data_is_found(maxpool, table, flags, expected):
    assert pooled(maxpool, table, f"-k 1 {flags}") == expected


@pytest.mark.parametrize(
    ("table", "flags", "way_out", "expected"),
    [
        ("date,10,20\n2020-01-01,1,2\n", "--skip-columns 1", "--skip-rows 1", [[1, 2]]),
        ("city,2019,2020\nRome,1,2\n", "--columns 2-3", "--skip-rows 1", [[1, 2]]),
        ("day,a\nMon,\nTue,5\n", "--skip-columns 1", "--nodata nan", [[np.nan], [5]]),
        ("Sensor 1,100\n", "--skip-columns 1", "--delimiter comma", [[100]]),
        ("2020-01-01 09:30:00 100,5\n", "--skip-columns 2", "--delimiter space", [[100.5]]),
        ("1,5;1\xa0234,25\n".encode("cp1252"), "", "--encoding cp1252", [[1.5, 1234.25]]),
        ("7，-2\n4，5\n".encode("gbk"), "", "--encoding gbk", [[7, -2], [4, 5]]),
        ("Größe;b\n1;2\n".encode("cp1252"), "--columns Größe", "--encoding cp1252", [[1]]),
    ],
)
def test_advice_under_other_flags_leads_to_the_answer(maxpool, table, flags, way_out, expected):
    assert way_out in advice(maxpool, table, f"-k 1 {flags}")
    np.testing.assert_equal(pooled(maxpool, table, f"-k 1 {flags} {way_out}"), expected)


@pytest.mark.parametrize(
    "table",
    ["a,b\nabout 1.5,2\n3,4\n", "a\nabout 1.5\n3\n", "a,b\nabout 1.5,2 kg\n3,4\n", "a\tb\nabout 1.5\t2\n3\t4\n"],
)
def test_a_slip_under_a_header_is_named_and_not_skipped(maxpool, table):
    error = maxpool("apply - -k 1", table.encode()).error
    assert error.endswith("line 2, column 1: 'about 1.5' is not a number; correct or remove it")


@pytest.mark.parametrize("table", ["n,a\n2001,7\n2002,8\n2003,9\n", "Date,a\n20200131,7\n20200229,8\n20200331,9\n"])
def test_years_and_dates_in_the_first_column_never_win(maxpool, table):
    assert advice(maxpool, table, "-k 1x2") == ["--skip-columns 1", "--skip-columns 0"]
    assert pooled(maxpool, table, "-k 3x1 --skip-columns 1") == [[9]]


def test_a_column_that_counts_the_rows_is_a_doubt_only_where_it_could_win(maxpool):
    table = "id,a\n1,-7\n2,-8\n3,-9\n"
    assert advice(maxpool, table, "-k 1x2") == ["--skip-columns 1", "--skip-columns 0"]
    assert pooled(maxpool, table, "-k 1x2 --skip-columns 0") == [[1], [2], [3]]
    assert pooled(maxpool, table, "-k 3x1 --skip-columns 1") == [[-7]]
    assert pooled(maxpool, table, "-k 3 --axes 0") == pooled(maxpool, table, "-k 3x1") == [[3, -7]]


@pytest.mark.parametrize(
    ("table", "columns", "message"),
    [
        ("a,b\n1,2\n", "c", "no column is 'c': give names, or numbers from 1 to 2; line 1 reads 'a,b'"),
        ("day,a\nMon,1\nTue,2\nTotal,3\n", "a", "line 4: 'Total' marks a summary of the rows above"),
        ("1,2\n", "0", "no column is '0'"),
        ("1,2\n", "1-3", "no column is '1-3'"),
        ("a,a\n1,2\n", "a", "write 1-1 for column 1 or 2-2 for column 2"),
        ("0,1,2\n.5,.5,.5\n", "1", "write 1-1 for column 1 or 2-2 for column 2"),
        ("max t rain\n1 2\n", "rain", "no column is 'rain'"),
        ("a,b,c\n1,2,3\n4,5,6,7\n1,2,3\n", "a,c", "line 3 has 4 cells"),
        ("a,b,c\n1,2,3\n4,x,y\n1,2,3\n", "c", "line 3, column 3: 'y' is not a number"),
    ],
)
def test_columns_that_cannot_be_picked(maxpool, table, columns, message):
    assert message in maxpool(f"apply - -k 1 --columns {columns}", table.encode()).error


@pytest.mark.parametrize("size", ["7", "7x7", "1x7"])
@pytest.mark.parametrize("width", [1, 3])
def test_a_window_that_fits_only_down_the_columns_gets_that_axis(maxpool, size, width):
    days = np.arange(10, 10 + 14 * width).reshape(14, width)
    table = "".join(text_of(days, ","))
    flags = advice(maxpool, table, f"-k {size}")
    assert flags == ["--kernel-size 7", "--axes 0"]
    assert pooled(maxpool, table, " ".join(flags)) == days[6::7].tolist()


def test_one_row_gets_its_axis_and_a_window_that_fits_neither_gets_padding(maxpool):
    assert pooled(maxpool, "1,5,2,3", " ".join(advice(maxpool, "1,5,2,3", "-k 2"))) == [[5, 3]]
    assert advice(maxpool, "1,5\n2,3", "-k 3")[0] == "--padding 1"
