"""Finds the numbers that are in a page but cannot be read, by looking at screenshots. It works in any browser."""

import io

import numpy as np
from PIL import Image

# WCAG asks 4.5 of a text's colour. The darkest pixel of a thin stroke is lighter than that colour.
LEAST_CONTRAST = 3

LIST_NUMBERS = """() => {
    const isShown = (part) => part.getClientRects().length && (part.value ?? part.textContent);
    window.unchecked = [...document.querySelectorAll(".mp-tile, g[text-anchor] text")].filter(isShown);
    return unchecked.length;
}"""

# Scrolls to the first unchecked number, and takes it with all the others that are then in sight.
NEXT_SCREENFUL = """() => {
    const pen = document.createElement("canvas").getContext("2d");
    const contains = (outer, { left, top, right, bottom }) =>
        left >= outer.left && top >= outer.top && right <= outer.right && bottom <= outer.bottom;
    const measure = (part) => {
        const [style, tile] = [getComputedStyle(part), part.getBoundingClientRect()];
        const [text, size] = [part.value ?? part.textContent, parseFloat(style.fontSize)];
        pen.font = `${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
        const [x, y, width] = [tile.left + tile.width / 2, tile.top + tile.height / 2, pen.measureText(text).width];
        const box = { left: x - width / 2, top: y - size * 0.36, right: x + width / 2, bottom: y + size * 0.36 };
        const scroller = part.closest(".mp-scroller") ?? document.documentElement;
        const isUnderRuler = [[box.left, box.top], [box.right, box.bottom]]
            .map((point) => document.elementFromPoint(...point))
            .some((top) => top !== part && top?.matches('[data-marks~="ruler"]'));
        // A scroll bar may lie over the last few pixels of a grid that scrolls.
        const frames = [new DOMRect(0, 0, innerWidth, innerHeight), scroller.getBoundingClientRect()];
        if (scroller.scrollHeight > scroller.clientHeight) frames[1].width -= 12;
        if (scroller.scrollWidth > scroller.clientWidth) frames[1].height -= 12;
        const isCut = part.matches(".mp-tile") && (width > part.clientWidth || part.scrollWidth > part.clientWidth);
        const isHidden = isUnderRuler || !frames.every((frame) => contains(frame, box));
        const fault = isHidden ? "out of reach" : isCut ? "clipped" : size < 12 ? "too small" : null;
        return { name: `${part.closest("[data-grid]")?.dataset.grid} ${part.dataset.marks}: ${text}`, box, fault };
    };
    unchecked[0].scrollIntoView({ block: "start", inline: "start" });
    const numbers = unchecked.map(measure);
    const isTaken = (_, at) => at === 0 || numbers[at].fault !== "out of reach";
    window.unchecked = unchecked.filter((part, at) => !isTaken(part, at));
    return numbers.filter(isTaken);
}"""

TOGGLE_INK = """() => {
    const style = document.querySelector("#no-ink");
    if (style) return style.remove();
    const rule = ".mp-tile, text { color: transparent !important; fill: transparent !important; }";
    document.body.insertAdjacentHTML("beforeend", `<style id="no-ink">${rule}</style>`);
}"""


def unreadable_numbers(evaluate, screenshot):
    """Each number of a grid that is covered, clipped, faint or on a pattern, with its fault.

    `evaluate` calls a JavaScript function in the page, and `screenshot` gives the viewport as a PNG.
    """
    left, faults = evaluate(LIST_NUMBERS), []
    assert left > 0
    while left:
        numbers, with_ink = evaluate(NEXT_SCREENFUL), Image.open(io.BytesIO(screenshot()))
        evaluate(TOGGLE_INK)
        without_ink = Image.open(io.BytesIO(screenshot()))
        evaluate(TOGGLE_INK)
        left -= len(numbers)
        for number in numbers:
            box = [round(number["box"][side]) for side in ("left", "top", "right", "bottom")]
            if fault := number["fault"] or _fault(_luminance(with_ink.crop(box)), _luminance(without_ink.crop(box))):
                faults.append(f"{number['name']} is {fault}")
    return faults


def _fault(text, background):
    if background.max() / background.min() > 1.2:
        return "on a pattern"
    contrast = np.maximum(text / background, background / text).max()
    return "covered or faint" if contrast < LEAST_CONTRAST else None


def _luminance(image):
    """WCAG's relative luminance plus 0.05, so that the ratio of two is their contrast."""
    return (np.asarray(image.convert("RGB")) / 255) ** 2.2 @ [0.2126, 0.7152, 0.0722] + 0.05
