"""What a learner does on the page, and what they see there."""

DESKTOP = {"width": 1280, "height": 720}
PHONES = [{"width": width, "height": height} for width, height in [(375, 553), (360, 640), (667, 375)]]

PASTE = """(input, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text", text);
    input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""

LAYOUT_FAULTS = """() => {
    const all = (query) => [...document.querySelectorAll(query)].filter((part) => part.getClientRects().length);
    const fontSize = (part) => parseFloat(getComputedStyle(part).fontSize);
    const isInside = (part, frame) => {
        const [inner, outer] = [part, frame].map((each) => each.getBoundingClientRect());
        const isTooWide = inner.width > outer.width - 20;
        const isWithinSides = inner.left > outer.left - 1 && inner.right < outer.right + 1;
        return inner.top > outer.top - 1 && inner.bottom < outer.bottom + 1 && (isWithinSides || isTooWide);
    };
    const faults = {
        "small text": all(".maxpool-walk *").some((part) => fontSize(part) < 12),
        "iOS would zoom": innerWidth < 700 && all("input, textarea").some((part) => fontSize(part) < 16),
        "clipped text": all("input.mp-tile, button").some((part) => part.scrollWidth > part.clientWidth),
        "wide page": document.documentElement.scrollWidth > innerWidth,
        "clipped window": all(".mp-outline").some((part) => !isInside(part, part.closest(".mp-scroller"))),
        "clipped grid": all('.mp-figure:not(.mp-dense, [data-grid="closeup"]) .mp-scroller')
            .some((part) => part.scrollHeight > part.clientHeight),
    };
    return Object.keys(faults).filter((fault) => faults[fault]);
}"""

TILES = """(grid) => [...grid.querySelectorAll('.mp-tile:not([data-marks~="ruler"])')]
    .map((tile) => [tile.dataset.marks, tile.value ?? tile.textContent])"""


def step(walk):
    return walk.locator(".mp-step")


def press(walk, name):
    walk.get_by_role("button", name=name, exact=True).dispatch_event("click")


def setting(walk, name, axis):
    return walk.locator(f'[data-setting="{name},{axis}"]')


def cell(walk, row, column):
    return walk.locator(f'[data-cell="{row},{column}"]')


def tiles(walk, grid, mark=""):
    """The texts of a grid's tiles in reading order, or only of those that have `mark`."""
    found = walk.locator(f'[data-grid="{grid}"]').evaluate(TILES)
    return [text for marks, text in found if not mark or mark in marks.split()]


def output(walk):
    return tiles(walk, "output", "result")
