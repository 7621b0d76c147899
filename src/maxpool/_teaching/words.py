"""Everything that an explanation says, in English and in Chinese. The English is ASCII, for any console."""

from __future__ import annotations

import re

from .._core.errors import PoolingError, brief
from .refusals import REFUSALS

LANGUAGES = ("en", "zh")

# As a browser or a locale spells it: zh-Hans-CN, en_GB.UTF-8.
_TAG = re.compile(r"(?P<language>[a-z]+)([-_][a-z0-9]{1,8})*(\.[a-z0-9-]+)?")

PHRASES: dict[str, tuple[str, str]] = {
    "language_tag": ("en", "zh-Hans"),
    "comma": (", ", "、"),
    "between_axes": ("; ", "和"),
    "title": ("Max pooling, step by step", "最大池化：逐步图解"),
    "plane": (
        "The input {shape} has {count} planes, each pooled by itself. This is {slice}; "
        "choose another with plane=0 to {last}.",
        "输入 {shape} 共有 {count} 个平面，各自独立池化。这里讲解 {slice}；用 plane=0 到 {last} 可以选择其他平面。",
    ),
    "rounded": (
        "Long numbers are rounded to {digits} or more significant digits for display, and compared in full.",
        "较长的数在显示时做了舍入（至少保留 {digits} 位有效数字），比较时仍用完整的值。",
    ),
    # The arguments
    "argument": ("{name}={value}", "{words} {name}={value}"),
    "between_arguments": (", ", "，"),
    "kernel_size_name": ("Kernel", "池化核大小"),
    "stride_name": ("Stride", "步长"),
    "padding_name": ("Padding", "填充"),
    "dilation_name": ("Dilation", "空洞率"),
    "ceil_mode_name": ("Rounding", "取整方式"),
    # Headings
    "input": ("Input", "输入"),
    "working": ("Working", "计算过程"),
    "output": ("Output", "输出"),
    "indices": ("Indices", "索引"),
    "gradient": ("Gradient of the input", "输入的梯度"),
    "output_gradient": ("Gradient of the output", "输出的梯度"),
    "size": ("Output size", "输出尺寸"),
    "key": ("Key", "图例"),
    # Steps
    "step": ("Step {number} of {count}: {destination}", "第 {number} 步（共 {count} 步）：{destination}"),
    "brief_step": ("{number}: {destination}", "{number}：{destination}"),
    "output_at": ("output {cell}", "输出 {cell}"),
    "index": ("index {index}", "索引 {index}"),
    "max_of_none": ("max(nothing) = {value}", "max(空) = {value}"),
    "max_of_many": ("max({count} values) = {value}", "max({count} 个数) = {value}"),
    "wins": (
        "{value} wins at row {row}, column {column}: index {row} * {width} + {column} = {index}.",
        "第 {row} 行第 {column} 列的 {value} 胜出：索引为 {row} * {width} + {column} = {index}。",
    ),
    "would_win": (
        "{value} would win, at row {row}, column {column}.",
        "若保留，第 {row} 行第 {column} 列的 {value} 会胜出。",
    ),
    "brief_would_win": ("{value} would win", "若保留，{value} 会胜出"),
    "would_be_empty": (
        "It misses every input cell, so it would give {value}.",
        "它没有取到输入的任何一格；若保留，结果为 {value}。",
    ),
    "tie_rule": (
        "{count} cells tie: the first in reading order wins.",
        "有 {count} 格并列最大：逐行扫描，最先遇到的胜出。",
    ),
    "nan_rule": ("NaN beats every number.", "NaN 胜过任何数。"),
    "nans_rule": ("NaN beats every number, and the last NaN wins.", "NaN 胜过任何数；有多个时，最后一个胜出。"),
    "empty_rule": (
        "The window misses every input cell, so it gives {value} and index -1.",
        "窗口没有取到输入的任何一格，所以结果为 {value}，索引为 -1。",
    ),
    "kept_rule": ("It hangs over the edge, and ceil_mode=True keeps it.", "窗口越过了边界，ceil_mode=True 将它保留。"),
    "dropped_rule": (
        "It hangs over the edge, so ceil_mode=False drops it.",
        "窗口越过了边界，ceil_mode=False 将它舍弃。",
    ),
    # The gradient
    "gradient_rule": (
        "Each output hands its gradient (1 here) to the cell that won. Every other cell gets 0.",
        "每个输出把自己的梯度（这里取 1）传给胜出的那一格，其余各格的梯度为 0。",
    ),
    "sends": (
        "Output {cell} hands its gradient, 1, to row {row}, column {column}.",
        "输出 {cell} 把梯度 1 传给第 {row} 行第 {column} 列。",
    ),
    "adds_up": (
        "That cell has now won {count} windows, so its gradient adds up to {count}.",
        "这一格已在 {count} 个窗口中胜出，梯度累加为 {count}。",
    ),
    "dropped_sends": ("A dropped window has no output, and so no gradient.", "被舍弃的窗口没有输出，也就没有梯度。"),
    "empty_sends": ("No cell won, so this output's gradient goes nowhere.", "没有格子胜出，这个输出的梯度不会传回。"),
    # The key
    "window": ("window", "窗口"),
    "winner": ("winner", "胜出的格"),
    "would_be_winner": ("would win if kept", "若保留则胜出"),
    "fed": ("gradient so far", "已累计的梯度"),
    "fed_now": ("this step's gradient", "这一步传递的梯度"),
    "tie": ("tie", "并列"),
    "dropped": ("dropped", "已舍弃"),
    "empty": ("no cell", "空窗口"),
    "padding": ("padding (never wins)", "填充（不参与比较）"),
    "overhang": ("past the edge", "越界部分"),
    "hole": ("dilation hole (skipped)", "空洞（跳过不读）"),
    "unread": ("never read", "从未读取"),
    # The output's size
    "depth": ("depth", "深度"),
    "height": ("height", "高"),
    "width": ("width", "宽"),
    "of_axis": ("{axis}: {working}", "{axis}：{working}"),
    "formula": (
        "size = {rounding}((length + padding - window) / stride) + 1",
        "尺寸 = {rounding}((长度 + 两侧填充 - 窗口) / 步长) + 1",
    ),
    "span_formula": (
        "window = dilation * (kernel_size - 1) + 1 = {spans}",
        "窗口 = 空洞率 * (池化核大小 - 1) + 1 = {spans}",
    ),
    "same_formula": (
        "size = ceil(length / stride), with as much padding as that needs",
        "尺寸 = ceil(长度 / 步长)，需要多少填充就补多少",
    ),
    "same_sides": (
        "{working}, padded by {before} before and {after} after",
        "{working}，前面填充 {before} 格，后面 {after} 格",
    ),
    "starts_outside": (
        "{working}, less the last window, which would start past the input: {size}",
        "{working}，但最后一个窗口的起点已在输入之外，去掉后为 {size}",
    ),
    "shapes": ("The input {input} gives the output {output}.", "输入形状为 {input}，输出形状为 {output}。"),
    "other_same": ("ceil_mode={mode} would give the same.", "改用 ceil_mode={mode}，结果不变。"),
    "other_ceil": (
        "ceil_mode=True would keep the windows that hang over the edge, and give {output}.",
        "改用 ceil_mode=True 会保留越界的窗口，输出形状为 {output}。",
    ),
    "other_floor": (
        "ceil_mode=False would drop the windows that hang over the edge, and give {output}.",
        "改用 ceil_mode=False 会舍弃越界的窗口，输出形状为 {output}。",
    ),
    "none_fits": (
        "With ceil_mode=False no window fits, and pooling is refused.",
        "使用 ceil_mode=False 时没有窗口放得下，池化会报错。",
    ),
    "depth_one": ("slice {places}", "第 {places} 层"),
    "depth_many": ("slices {places}", "第 {places} 层"),
    "height_one": ("row {places}", "第 {places} 行"),
    "height_many": ("rows {places}", "第 {places} 行"),
    "width_one": ("column {places}", "第 {places} 列"),
    "width_many": ("columns {places}", "第 {places} 列"),
    "run": ("{first} to {last}", "{first} 到 {last}"),
    "in_all": ("{places} ({count} in all)", "{places}（共 {count} 个）"),
    "never_read": ("Never read by any window: {places}.", "没有任何窗口读取{places}。"),
    "all_read": ("Every cell is read by some window.", "每一格都会被某个窗口读取。"),
    "none_read": ("No window reads any cell.", "没有任何窗口读到输入。"),
    "not_searched": (
        "The input is too long to search for cells that fall between the windows' taps.",
        "输入太长，没有逐一查找落在窗口间隙里的格子。",
    ),
    # The page
    "previous": ("Previous", "上一步"),
    "next": ("Next", "下一步"),
    "play": ("Play", "播放"),
    "pause": ("Pause", "暂停"),
    "floor": ("Floor", "向下取整"),
    "ceil": ("Ceil", "向上取整"),
    "view": ("View", "视图"),
    "values_view": ("Values", "数值"),
    "gradient_view": ("Gradient", "梯度"),
    "guess_view": ("Guess", "猜一猜"),
    "reset": ("Reset", "重置"),
    "place": ("row {row}, column {column}", "第 {row} 行第 {column} 列"),
    "hint": (
        "Change any setting or input cell. Step with the arrow keys, or point at an output cell to see its window.",
        "每个参数和输入的每一格都可以修改。用方向键逐步查看，或指向某个输出格，查看它的窗口。",
    ),
    "settings_hint": (
        "An empty stride follows the kernel size. Padding also takes two sides, as in 0,1, or the word same.",
        "步长留空时等于池化核大小。填充也可以分前后两侧写成 0,1，或者写 same。",
    ),
    "paste": ("Paste a matrix", "粘贴矩阵"),
    "python": ("In Python", "对应的 Python 代码"),
    "refused": ("This cannot be pooled", "这样无法池化"),
    "needs_scripts": ("With scripts on, you can change this and step through it.", "启用脚本后，可以修改并逐步查看。"),
    # Guessing
    "question": ("What does this window give?", "这个窗口的结果是多少？"),
    "check": ("Check", "检查"),
    "right": ("Right: output {cell} is {value}.", "答对了：输出 {cell} 是 {value}。"),
    "not_the_winner": ("Not {guess}: another cell of this window beats it.", "不是 {guess}：窗口里还有一格胜过它。"),
    "not_in_window": ("Not {guess}: this window reads no such number.", "不是 {guess}：这个窗口没有读到这个数。"),
    "guess_a_number": ("Type a number, such as 3, -0.5, inf or nan.", "请输入一个数，例如 3、-0.5、inf 或 nan。"),
    "score": ("{solved} of {count} found.", "已答对 {solved} 个，共 {count} 个。"),
    "all_solved": ("All found. Change a setting for another round.", "全部答对！改一改参数，再来一轮。"),
    # The preview
    "before": ("Before: {shape}", "池化前：{shape}"),
    "after": ("After: {shape}", "池化后：{shape}"),
    "first_pictures": (
        "These are the first {shown} of {count} pictures.",
        "共 {count} 张图片，这里显示前 {shown} 张。",
    ),
    "stretched": (
        "Shades run from each picture's lowest value to its highest, the same before and after.",
        "明暗按每张图片的最小值到最大值拉伸，池化前后的标尺相同。",
    ),
    "nan_colour": ("NaN is magenta.", "NaN 显示为品红色。"),
    "preview": ("<{summary}; see it with .save('look.png')>", "<{summary}；用 .save('look.png') 保存后查看>"),
    "no_font": (
        "no Chinese font was found, so the captions are in English; install Noto Sans CJK",
        "没有找到中文字体，图中文字改用英文；请安装 Noto Sans CJK",
    ),
    **REFUSALS,
}


class Words:
    """`say("index", index=7)` is that phrase in one language."""

    def __init__(self, lang: str) -> None:
        if not isinstance(lang, str):
            raise TypeError(f"lang must be 'en' or 'zh', not {brief(lang)}")
        tag = _TAG.fullmatch(lang.lower())
        if tag is None or tag["language"] not in LANGUAGES:
            raise PoolingError(f"lang={brief(lang)} is unknown; use 'en' for English or 'zh' for Chinese")
        self.lang = tag["language"]
        self.phrases = {phrase: texts[LANGUAGES.index(self.lang)] for phrase, texts in PHRASES.items()}

    def __call__(self, phrase: str, /, **fields: object) -> str:
        return self.phrases[phrase].format(**fields)
