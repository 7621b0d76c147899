import ast
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import maxpool
from maxpool import PoolingError, explain
from maxpool._core.errors import Message
from maxpool._teaching.words import Words
from tests.support import TUTORIAL


@pytest.mark.parametrize("tag", ["zh-CN", "ZH", "zh_Hans_cn", "zh_CN.UTF-8", "en_GB", "EN-us"])
def test_a_tag_names_its_language(tag):
    assert str(explain(TUTORIAL, 3, lang=tag)) == str(explain(TUTORIAL, 3, lang=tag[:2].lower()))


@pytest.mark.parametrize("tag", ["", "zhuang", "fr-CN", "zh-", "zh CN"])
def test_other_tags_are_refused(tag):
    with pytest.raises(PoolingError, match="is unknown"):
        explain(TUTORIAL, 3, lang=tag)


def test_each_argument_is_named_in_words_too():
    assert "池化核大小 kernel_size=3，步长 stride=3，填充 padding=0" in str(explain(TUTORIAL, 3, lang="zh"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kernel_size": 7}, "7x7 的窗口放不进输入 (5, 5) 的 5x5 平面；请使用 padding=1，或减小 kernel_size"),
        ({"kernel_size": 2.5}, "kernel_size=2.5 含有 float"),
        ({"kernel_size": (1, 2, 3)}, "有 3 项"),
        ({"stride": 0}, "stride=0 超出范围"),
        ({"padding": 2}, "最多为 1"),
        ({"padding": "full"}, "无法识别 padding='full'"),
        ({"padding": ((1, 1, 1), 0)}, "给了 3 个数"),
        ({"dilation": 5}, "跨越 6x6 格"),
        ({"ceil_mode": "yes"}, "不能是 'yes'"),
        ({"channel_axis": 2}, "请在 -2 到 1 之间选择"),
        ({"plane": "a"}, "不能是 'a'"),
        ({"input": np.zeros((2, 3, 4, 4)), "plane": 6}, "0 到 5 之间的编号，或 (0, 0) 到 (1, 2) 之间的下标"),
        ({"input": np.zeros((16, 16, 1))}, "窗口在该轴上放不下；请指定 channel_axis=-1"),
        ({"input": [1, 2]}, "形状是 (2,)"),
        ({"input": [[]]}, "第 1 轴"),
        ({"input": [[1, 2], [3]]}, "参差不齐"),
        ({"input": [[-1, 2**63]]}, "容纳不下"),
        ({"input": [[0.5, 2**53 + 1]]}, "被舍入"),
        ({"input": [[1j]]}, "complex128"),
        ({"input": "123"}, "类型是 str"),
        ({"input": np.ma.zeros((4, 4))}, "掩码"),
    ],
)
def test_a_refusal_keeps_its_type_and_leaves_only_code_in_english(arguments, message):
    arguments = {"input": TUTORIAL, "kernel_size": 2} | arguments
    with pytest.raises((PoolingError, TypeError)) as english:
        explain(**arguments)
    with pytest.raises(english.type, match=re.escape(message)) as chinese:
        explain(**arguments, lang="zh")
    assert not re.search("[a-z] [a-z]", str(chinese.value))


def placeholders(template):
    return set(re.findall(r"\{(\w+)\}", template))


def test_both_languages_have_the_same_placeholders():
    chinese = Words("zh").phrases
    for key, english in Words("en").phrases.items():
        assert placeholders(english) == placeholders(chinese[key]) - {"meaning"}, key


def test_each_error_with_a_key_has_its_chinese_and_the_values_for_it():
    sources = (path.read_text("utf-8") for path in Path(maxpool.__file__).parent.rglob("*.py"))
    nodes = [node for source in sources if "Message(" in source for node in ast.walk(ast.parse(source))]
    calls = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Message"]
    named = [call for call in calls if isinstance(call.args[0], ast.Constant)]
    assert len(named) > 30
    for call in named:
        needed, given = (
            placeholders(Words("zh").phrases[call.args[0].value]),
            {keyword.arg for keyword in call.keywords},
        )
        assert None in given or needed <= given, call.args[0].value


def test_an_error_keeps_its_key_and_values_through_a_pickle():
    with pytest.raises(PoolingError) as raised:
        maxpool.max_pool2d(TUTORIAL, 0)
    message = str(pickle.loads(pickle.dumps(raised.value)))
    assert message == "kernel_size=0 is out of range; use integers from 1 to 2147483647"
    assert Words("zh").translate(message).startswith("kernel_size=0 超出范围")


def test_only_a_key_is_translated_and_never_the_users_text():
    reason, words = Message("empty_file", "it is empty"), Words("zh")
    assert words.translate("it is empty") == "it is empty"
    assert words.translate(Message("of_file", "{name}: {reason}", name="a: {b}", reason=reason)) == "a: {b}：内容是空的"
    assert words.translate(Message("of_file", "{name}: {reason}", name="a", reason="it is odd")) == "a: it is odd"
