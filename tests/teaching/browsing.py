"""What a learner does on the page, and what they see there."""

TILES = """(grid) => [...grid.querySelectorAll('.mp-tile:not([data-look~="ruler"])')]
    .map((tile) => [tile.dataset.look, tile.value ?? tile.textContent])"""


def step(walk):
    return walk.locator(".mp-step")


def press(walk, name):
    walk.get_by_role("button", name=name, exact=True).dispatch_event("click")


def setting(walk, name, axis):
    return walk.locator(f'[data-setting="{name},{axis}"]')


def cell(walk, row, column):
    return walk.locator(f'[data-cell="{row},{column}"]')


def tiles(walk, grid, look=""):
    """The texts of a grid's tiles in reading order, or of those with one look."""
    found = walk.locator(f'[data-grid="{grid}"]').evaluate(TILES)
    return [text for looks, text in found if not look or look in looks.split()]


def output(walk):
    return tiles(walk, "output", "result")
