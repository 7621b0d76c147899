"""The refusals that a learner can meet, in English and in Chinese.

Most of the English is worded where it is raised, and stands here so that `translation` can recognise it and the page
can say it. A blank that stands for an argument takes `padding=1` and `--padding 1` alike.
"""

REFUSALS: dict[str, tuple[str, str]] = {
    # The window
    "out_of_range": (
        "{argument} is out of range; use integers from {least} to {most}",
        "{argument} 超出范围；请使用 {least} 到 {most} 之间的整数",
    ),
    "not_integer": ("{argument} holds a {kind}; use integers", "{argument} 含有 {kind} 类型的值；请使用整数"),
    "not_flag": ("{name} must be True or False, not {value}", "{name} 只能是 True 或 False，不能是 {value}"),
    "too_much_padding": (
        "{padding} is too much for {kernel} with {dilation}: a window would lie wholly in the padding; "
        "use at most {most} on that axis, or a larger {name}",
        "{padding} 对于 {kernel} 和 {dilation} 来说太大：会有窗口完全落在填充里；"
        "该轴的填充最多为 {most}，或者加大 {name}",
    ),
    "unknown_padding": (
        "{padding} is unknown; use 'valid', 'same', 'same_lower' or integers",
        "无法识别 {padding}；请使用 'valid'、'same'、'same_lower' 或整数",
    ),
    "padding_sides": (
        "{padding} has {count} sides on one axis; use (before, after) for each axis",
        "{padding} 在一个轴上给了 {count} 个数；每个轴请写成 (前, 后)",
    ),
    "entries": (
        "{argument} has {count} entries; {rank}-D pooling takes {advice}",
        "{argument} 有 {count} 项；{rank} 维池化需要一个整数，或每个轴各一项",
    ),
    "dilated_does_not_fit": (
        "a {kernel} window with dilation {dilation}, which spans {span}, does not fit the {plane} planes of input "
        "{shape}; use {padding} or a smaller {name}",
        "{kernel} 的窗口在空洞率为 {dilation} 时跨越 {span} 格，放不进输入 {shape} 的 {plane} 平面；"
        "请使用 {padding}，或减小 {name}",
    ),
    "does_not_fit": (
        "a {kernel} window does not fit the {plane} planes of input {shape}; use {padding} or a smaller {name}",
        "{kernel} 的窗口放不进输入 {shape} 的 {plane} 平面；请使用 {padding}，或减小 {name}",
    ),
    "layer_and_sizes": (
        "a layer brings its own stride, padding, dilation and ceil_mode; leave them out, or give sizes in its place",
        "池化层自带 stride、padding、dilation 和 ceil_mode；请去掉这些参数，或者不传池化层而直接给出尺寸",
    ),
    "wrong_layer": (
        "the layer must be a MaxPool2d, not {kind}; pass one such as torch.nn.MaxPool2d(2)",
        "池化层必须是 MaxPool2d，不能是 {kind}；例如 torch.nn.MaxPool2d(2)",
    ),
    # The input
    "too_few_axes": (
        "{rank}-D pooling needs an input with at least {least} axes, but its shape is {shape}; {advice}",
        "{rank} 维池化要求输入至少有 {least} 个轴，而它的形状是 {shape}；请给出行和列",
    ),
    "no_room_for_channels": (
        "{rank}-D pooling with {argument} needs an input with at least {least} axes, but its shape is {shape}; "
        "leave {name} out if it has no channels",
        "指定 {argument} 时，{rank} 维池化要求输入至少有 {least} 个轴，而它的形状是 {shape}；没有通道就请去掉 {name}",
    ),
    "no_such_axis": (
        "{argument} is not an axis of input {shape}; use one from {first} to {last}",
        "{argument} 不是输入 {shape} 的轴；请在 {first} 到 {last} 之间选择",
    ),
    "empty_axis": (
        "axis {axis} of input {shape} is pooled but empty; only the other axes may have size 0",
        "输入 {shape} 的第 {axis} 轴要参与池化，却是空的；只有其他轴的长度可以为 0",
    ),
    "negative_size": (
        "{argument} has a negative size; give every axis its real size",
        "{argument} 含有负数；请写出每个轴的实际长度",
    ),
    "impossible_size": (
        "{argument} has a size that no array can have; give every axis its real size",
        "{argument} 含有任何数组都达不到的长度；请写出每个轴的实际长度",
    ),
    "ragged": (
        "input is ragged: its lists differ in length or depth; make them all alike",
        "输入参差不齐：各个列表的长度或层数不同；请让它们保持一致",
    ),
    "integers_too_wide": (
        "input has integers from {least} to {most}, which no 64-bit type holds",
        "输入含有从 {least} 到 {most} 的整数，任何 64 位类型都容纳不下",
    ),
    "would_round": (
        "input mixes {number} with numbers that make it a float, which would round it; "
        "pass a NumPy array of the dtype that you mean",
        "输入把 {number} 和浮点数混在一起，它会因此被舍入；请传入指定了 dtype 的 NumPy 数组",
    ),
    "wrong_element": (
        "input holds {dtype}, but only floats of up to 64 bits, integers and bool can be pooled; "
        "convert it, as in {conversion}",
        "输入的类型是 {dtype}，但只有不超过 64 位的浮点数、整数和布尔值可以池化；请先转换，例如 {conversion}",
    ),
    "foreign": (
        "input is of type {kind}, where a NumPy array or nested lists belong; use {conversion}",
        "输入的类型是 {kind}，这里需要 NumPy 数组或嵌套列表；请使用 {conversion}",
    ),
    "masked": (
        "input is a masked array, whose mask would be lost here; use {conversion} for zeros there",
        "输入是掩码数组，这里会丢失掩码；若要把被遮盖的格子当作 0，请使用 {conversion}",
    ),
    "lazy": (
        "a Dask array is never computed just to be shown; pass a small part, as in {slice}.compute()",
        "不会仅为显示而计算 Dask 数组；请传入一小部分，例如 {slice}.compute()",
    ),
    "no_numbers": (
        "a meta, nested, quantised or sparse tensor has no plain numbers to show; "
        "pass a plain one, as from .dequantize() or .to_dense()",
        "元张量、嵌套张量、量化张量和稀疏张量没有可直接显示的数值；请用 .dequantize() 或 .to_dense() 转成普通张量",
    ),
    "channels_last": (
        "input {shape} seems to have its channels last; if it has, pass {last}, and if it is planar, pass {planar}",
        "输入 {shape} 的通道像是在最后一轴；如果是，请指定 {last}；若确实要池化最后两个轴，请指定 {planar}",
    ),
    "does_not_fit_channels": (
        "input {shape} seems to have its channels last, where the window does not fit; pass {last}",
        "输入 {shape} 的通道像是在最后一轴，窗口在该轴上放不下；请指定 {last}",
    ),
    # The plane
    "no_plane": (
        "input {shape} has no plane to show; pass one with at least one plane",
        "输入 {shape} 没有可显示的平面；至少要有一个",
    ),
    "only_plane": (
        "{plane} is not a plane of input {shape}; it has only one, so leave plane out",
        "{plane} 不是输入 {shape} 的平面；它只有一个平面，无需选择",
    ),
    "no_such_plane": (
        "{plane} is not a plane of input {shape}; use a number from 0 to {last}",
        "{plane} 不是输入 {shape} 的平面；请使用 0 到 {last} 之间的编号",
    ),
    "or_indices": ("{reason}, or indices from {first} to {last}", "{reason}，或 {first} 到 {last} 之间的下标"),
    "plane_type": (
        "plane must be an integer or a tuple of integers, not {value}",
        "plane 必须是整数或整数元组，不能是 {value}",
    ),
    # The size limits
    "plane_too_large": (
        "a {plane} plane is too large to draw: the limit is {limit}; try {slice}",
        "{plane} 的平面太大，无法绘制：上限为 {limit}；请改用 {slice}",
    ),
    "window_too_large": (
        "a window that spans {span} cells is too large to draw: the limit is {limit}; "
        "use a smaller kernel_size or dilation",
        "窗口跨越 {span} 格，太大而无法绘制：上限为 {limit}；请减小 kernel_size 或 dilation",
    ),
    "walk_too_long": (
        "{count} windows of {span} cells are too many to draw: the limit is {limit} cells in all; "
        "use a larger stride or a smaller window",
        "{count} 个 {span} 的窗口太多，无法绘制：合计上限为 {limit} 格；请加大 stride 或缩小窗口",
    ),
    "or_slice": ("{reason}, or try {slice}", "{reason}，或改用 {slice}"),
    "picture_too_large": (
        "a {plane} picture is too large to preview: the limit is {limit} pixels; use a part of it, or less padding",
        "{plane} 的图片太大，无法预览：上限为 {limit} 像素；请只取一部分，或减少填充",
    ),
    # What is typed into the page
    "not_whole": ("{argument} is not a whole number", "{argument} 不是整数"),
    "word_for_both": (
        "{padding} sets both axes at once; write it for the height and for the width",
        "{padding} 同时作用于两个轴；请在高和宽两栏都这样填写",
    ),
    "not_number": (
        "row {row}, column {column}: '{text}' is not a number; write one such as 3, -0.5, inf or nan",
        "第 {row} 行第 {column} 列：“{text}”不是数；请写成 3、-0.5、inf 或 nan 这样的形式",
    ),
    "uneven_rows": (
        "row {row} is {length} long, and row 0 is {first}; make them all alike",
        "第 {row} 行有 {length} 个数，而第 0 行有 {first} 个；请让各行一样长",
    ),
    "paste_too_large": (
        "a {plane} plane is too large to draw: the limit is {limit}; paste a part of it",
        "{plane} 的平面太大，无法绘制：上限为 {limit}；请只粘贴一部分",
    ),
    # Files
    "unknown_suffix": (
        "cannot tell what to save as {path}; end the name in .svg, .html or .txt",
        "无法判断 {path} 该存成什么格式；文件名请以 .svg、.html 或 .txt 结尾",
    ),
    "not_png": (
        "cannot save a preview as {path}; end the name in .png",
        "无法把预览存为 {path}；文件名请以 .png 结尾",
    ),
    "plane_of_preview": (
        "a preview shows whole pictures, not one plane; choose among them with --slice",
        "预览显示的是整张图片，而不是某个平面；请用 --slice 来选择",
    ),
    "missing_extra": (
        "{purpose} needs {package}: run {plain}, or {extra} in a clone of maxpool",
        "需要先安装 {package}：请运行 {plain}，或在 maxpool 的仓库目录下运行 {extra}",
    ),
    "no_such_file": ("No such file or directory", "没有这个文件或目录"),
    "is_directory": ("Is a directory", "这是目录，不是文件"),
    "not_permitted": ("Permission denied", "没有权限"),
    "bad_slice": (
        "--slice does not suit input {shape}: {detail}",
        "--slice 不适用于输入 {shape}：下标越界，或个数多于轴数",
    ),
    "image_channels": (
        "an image has its channels last, not at {argument}; leave the flag out",
        "图片的通道在最后一轴，不在 {argument}；请去掉这个选项",
    ),
    "empty_file": ("it is empty", "内容是空的"),
    "no_rows": ("no row of numbers was found", "没有找到任何一行数"),
    "line_reads": ("{reason}; line {line} reads {text}", "{reason}；第 {line} 行是 {text}"),
    "at_column": ("line {line}, column {column}: {reason}", "第 {line} 行第 {column} 列：{reason}"),
    "at_character": ("line {line}, character {place}: {reason}", "第 {line} 行第 {place} 个字符：{reason}"),
    "text_column": (
        "{text} is not a number; if that column holds labels or remarks, use {flag}",
        "{text} 不是数；如果这一列是标签或备注，请使用 {flag}",
    ),
    "cell_not_number": ("{text} is not a number; {advice}", "{text} 不是数；请改正或跳过它，没有数值就写 nan"),
    "cell_empty": ("the cell is empty; {advice}", "这一格是空的；请填入一个数，没有数值就写 nan"),
    "uneven_lines": (
        "line {line} has {count} {cells}, but line {usual} has {width}; {advice}",
        "第 {line} 行有 {count} 格，而第 {usual} 行有 {width} 格；请让每行的格数相同",
    ),
    "maybe_header": (
        "line {line}: {text} may only name the columns; use {header} if it is a header, or {data} if it is data",
        "第 {line} 行：{text} 可能只是列名；如果是表头，请使用 {header}；如果是数据，请使用 {data}",
    ),
    "maybe_labels": (
        "this column {detail}, so it may only label them; use {labels} if it does, or {data} if it is data",
        "这一列可能只是行的标签；如果是，请使用 {labels}；如果是数据，请使用 {data}",
    ),
    "not_decoded": (
        "line {line}: {text} cannot be decoded; {advice}",
        "第 {line} 行：{text} 无法解码；请指定文件的编码，例如 --encoding gbk",
    ),
    "uneven_lists": (
        "this list has {count} {cells}, but those before it have {width}",
        "这个列表有 {count} 格，而前面的列表有 {width} 格",
    ),
    "cut_printout": (
        "the printout is cut with '...', so values are missing; {advice}",
        "打印结果里有省略号，数值不全；请用 numpy.save 保存数组，或打印它的 .tolist()",
    ),
    "matlab_printout": (
        "line {line}: {text} shows a MATLAB printout, {detail}; save the matrix with {call}",
        "第 {line} 行：{text} 表明这是 MATLAB 的打印结果，数值经过缩放或折行；请用 {call} 保存矩阵",
    ),
    "r_printout": (
        "line {line}: {text} shows an R printout; use {call}",
        "第 {line} 行：{text} 表明这是 R 的打印结果；请用 {call} 保存",
    ),
    "damaged_image": ("the image is truncated{detail}; save or copy it again", "图片不完整或已损坏；请重新保存或复制"),
    # The command line
    "see_help": ("{reason} (see {command} --help)", "{reason}（详见 {command} --help）"),
    "of_flag": ("argument {flag}: {reason}", "参数 {flag}：{reason}"),
    "required": ("the following arguments are required: {flags}", "缺少必需的参数：{flags}"),
    "unrecognised": ("unrecognized arguments: {flags}", "无法识别的参数：{flags}"),
    "needs_value": ("expected one argument", "后面需要一个值"),
    "takes_no_value": (
        "{flag} takes no value; give it alone to turn it on, or leave it out",
        "{flag} 不带值；单独写出即为开启，不写即为关闭",
    ),
    "not_int": ("invalid int value: {text}", "{text} 不是整数"),
    "not_sizes": ("{text} is not made of whole numbers, as 3 and 3x2 are", "{text} 不是由整数组成的；请写成 3 或 3x2"),
    "too_many_sizes": (
        "{text} has {count} numbers; give one, or rows x columns as in 3x2",
        "{text} 有 {count} 个数；请只写一个，或按“行x列”写成 3x2",
    ),
    "not_subscript": (
        "{text} is neither an index nor a slice; write it as in 0,:8,10:18",
        "{text} 既不是下标也不是切片；请写成 0,:8,10:18 这样的形式",
    ),
    "of_file": ("{name}: {reason}", "{name}：{reason}"),
}
