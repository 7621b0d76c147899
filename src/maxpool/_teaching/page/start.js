// Brings each walk on the page to life, and hands it the pointer and the keys.

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

const cellOf = (input) => input.dataset.cell.split(",").map(Number);
const scrolls = (element) => element.scrollWidth > element.clientWidth || element.scrollHeight > element.clientHeight;

// The state outlives a reload of the tab. A notebook cell that is run again starts afresh.
function storageFor(root) {
  const { fingerprint } = root.dataset;
  const twins = [...root.getRootNode().querySelectorAll(`[data-fingerprint="${fingerprint}"]`)];
  const key = `maxpool ${fingerprint} ${twins.indexOf(root)}`;
  const seen = (window.maxpoolSeen ??= new Set());
  const isRerun = seen.has(key);
  seen.add(key);
  // A sandboxed frame has no storage, and any may be full.
  const ifAllowed = (use) => {
    try {
      return use(sessionStorage);
    } catch {
      return null;
    }
  };
  return {
    load: () => (isRerun ? null : ifAllowed((storage) => JSON.parse(storage.getItem(key)))),
    save: (state) => ifAllowed((storage) => storage.setItem(key, JSON.stringify(state))),
  };
}

function followPointer(playground) {
  const { root, parts } = playground;
  const actions = {
    previous: () => playground.goTo(playground.step.number - 1),
    next: () => playground.goTo(playground.step.number + 1),
    play: () => playground.playOrPause(),
    check: () => playground.check(),
    reset: () => playground.reset(),
  };
  root.addEventListener("click", ({ target }) => {
    const { action, step, mode, choice } =
      target.closest("button:not([aria-disabled=true]), [data-step]")?.dataset ?? {};
    if (action) actions[action]();
    if (step) playground.goTo(Number(step));
    if (mode) playground.setMode(mode === "ceil");
    if (choice) playground.setView(choice);
  });
  // While guessing, the question must stay with the window that the answer is checked against.
  const point = ({ pointerType }, number) => {
    if (pointerType !== "mouse" || !playground.lesson || playground.state.view === "guess") return;
    playground.show(playground.lesson.walk.steps[number]);
    parts.grids.input.reveal();
  };
  for (const { tiles } of [parts.grids.output, parts.grids.indices]) {
    tiles.addEventListener(
      "pointerover",
      (event) => event.target.dataset.step && point(event, event.target.dataset.step),
    );
    tiles.addEventListener("pointerleave", point);
  }
}

function followTyping(playground) {
  const { root, parts } = playground;
  const { tiles } = parts.grids.input;
  root.addEventListener("input", ({ target }) => {
    if (target.dataset.setting) playground.setField(...target.dataset.setting.split(","), target.value);
    if (target.dataset.cell) playground.setCell(cellOf(target), target.value);
    if (target === parts.paste) playground.paste(target.value);
  });
  root.addEventListener("focusin", ({ target }) => {
    if (target.dataset.cell) {
      for (const input of tiles.querySelectorAll('[tabindex="0"]')) input.tabIndex = -1;
      target.tabIndex = 0;
      playground.show();
      parts.grids.input.reveal(target);
    }
    if (target instanceof HTMLInputElement) target.select();
  });
  // Later, because a cell also loses the focus when a drawing removes it.
  tiles.addEventListener("focusout", () => queueMicrotask(() => playground.show()));
  tiles.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text");
    if (!/[\s,;[，]/.test(text.trim())) return;
    event.preventDefault();
    playground.paste(text);
    (playground.pasteRefusal ? parts.paste : root).focus({ preventScroll: !playground.pasteRefusal });
  });
}

// Each of these says whether it has used the key.

function moveAmongCells({ parts }, input, key) {
  const isAtEdge = { ArrowLeft: input.selectionStart === 0, ArrowRight: input.selectionEnd === input.value.length };
  const move = ARROWS[key === "Enter" ? "ArrowDown" : key];
  if (!move || isAtEdge[key] === false) return false;
  parts.grids.input.fieldAt(cellOf(input).map((place, axis) => place + move[axis]))?.focus();
  return true;
}

function nudgeSetting(playground, input, key) {
  const change = { ArrowUp: 1, ArrowDown: -1 }[key];
  const size = Number(plain(input.value || input.placeholder));
  if (!change || !Number.isInteger(size)) return false;
  const [name, axis] = input.dataset.setting.split(",");
  playground.setField(name, axis, String(Math.max(size + change, name === "padding" ? 0 : 1)));
  return true;
}

function moveAmongSteps(playground, key) {
  const { steps, listed } = playground.lesson.walk;
  const [down, across] = ARROWS[key] ?? [];
  const step =
    { Home: steps[0], End: steps.at(-1) }[key] ?? steps[playground.step.number + down * listed[1].length + across];
  if (step) playground.goTo(step.number);
  return Boolean(step);
}

function useKey(playground, target, key) {
  if (target.dataset.cell) return moveAmongCells(playground, target, key);
  if (target.dataset.setting) return nudgeSetting(playground, target, key);
  if (target === playground.parts.guess && key === "Enter") {
    playground.check();
    return true;
  }
  const keepsItsKeys =
    target.matches("input, textarea, .mp-code") || (target.matches(".mp-scroller") && scrolls(target));
  return !keepsItsKeys && Boolean(playground.lesson) && moveAmongSteps(playground, key);
}

function followKeys(playground) {
  const { root, parts } = playground;
  // In a notebook the keys belong to the walk that has the focus, and none of them is a command to the notebook.
  ("wholePage" in root.dataset ? document : root).addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || event.isComposing) return;
    event.stopPropagation();
    if (useKey(playground, event.target, event.key)) event.preventDefault();
  });
  // Tab stops at a grid only if there is something to scroll.
  for (const { scroller, tiles } of Object.values(parts.grids)) {
    const observer = new ResizeObserver(() => (scroller.tabIndex = scrolls(scroller) ? 0 : -1));
    for (const element of [scroller, tiles]) observer.observe(element);
  }
}

// Notebooks differ in where they run a script, so look for every walk that still holds its data.
const home = document.currentScript?.isConnected ? document.currentScript.getRootNode() : document;
for (const data of home.querySelectorAll(".maxpool-walk[data-fingerprint] > script")) {
  const root = data.parentElement;
  const playground = new Playground(root, JSON.parse(data.textContent), storageFor(root));
  for (const follow of [followPointer, followTyping, followKeys]) follow(playground);
}
