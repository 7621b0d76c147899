// This file starts each playground on the page, and passes it the pointer's and the keyboard's events.

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

const cellOf = (input) => input.dataset.cell.split(",").map(Number);
const scrolls = (element) => element.scrollWidth > element.clientWidth || element.scrollHeight > element.clientHeight;

// Session storage keeps the state across a reload of the tab.
function storageFor(root) {
  const { fingerprint } = root.dataset;
  const copies = [...root.getRootNode().querySelectorAll(`[data-fingerprint="${fingerprint}"]`)];
  const key = `maxpool ${fingerprint} ${copies.indexOf(root)}`;
  const seen = (window.maxpoolSeen ??= new Set());
  const isRerun = seen.has(key);
  seen.add(key);
  // A sandboxed frame has no storage, and any storage may be full.
  const ifAllowed = (use) => {
    try {
      return use(sessionStorage);
    } catch {
      return null;
    }
  };
  return {
    isRerun,
    load: (name) => ifAllowed((storage) => JSON.parse(storage.getItem(`${key} ${name}`))),
    save: (name, value) => ifAllowed((storage) => storage.setItem(`${key} ${name}`, JSON.stringify(value))),
  };
}

function followPointer(playground) {
  const { root, parts } = playground;
  const actions = {
    previous: () => playground.goTo(playground.step.number - 1),
    next: () => playground.goTo(playground.step.number + 1),
    play: () => playground.playOrPause(),
    check: () => playground.check(),
    total: () => playground.goTo(playground.lesson.walk.lastKept.number),
    undo: () => playground.undo(),
    redo: () => playground.redo(),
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
    if (target === parts.paste) playground.setMatrix(target.value, { isTyped: true });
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
  // In WebKit, the click that gives a field the focus also clears its selection.
  let isEntering = false;
  root.addEventListener("mousedown", ({ target }) => (isEntering = target.matches("input:not(:focus)")));
  root.addEventListener(
    "mouseup",
    (event) => isEntering && event.target.matches("input:focus") && event.preventDefault(),
  );
  // The redraw is deferred, because a cell also loses the focus when a redraw removes it.
  tiles.addEventListener("focusout", () => queueMicrotask(() => playground.show()));
  // Several numbers at once replace the whole matrix. A phone's keyboard may insert them without a paste event.
  const takeMatrix = (event) => {
    const text = event.clipboardData?.getData("text") ?? event.data ?? "";
    if (event.isComposing || !/.[\s,;].|\[./s.test(normalise(text))) return;
    event.preventDefault();
    playground.setMatrix(text, { isTyped: false });
    if (playground.pasteRefusal) parts.paste.focus();
    else if (event.target !== parts.paste) root.focus({ preventScroll: true });
  };
  for (const element of [tiles, parts.paste]) {
    for (const type of ["paste", "beforeinput"]) element.addEventListener(type, takeMatrix);
  }
}

// Each of the following functions returns whether it has handled the key.

function moveAmongCells({ parts }, input, key) {
  const isAtEdge = { ArrowLeft: input.selectionStart === 0, ArrowRight: input.selectionEnd === input.value.length };
  const move = ARROWS[key === "Enter" ? "ArrowDown" : key];
  if (!move || isAtEdge[key] === false) return false;
  parts.grids.input.fieldAt(cellOf(input).map((position, axis) => position + move[axis]))?.focus();
  return true;
}

function nudgeSetting(playground, input, key) {
  const change = { ArrowUp: 1, ArrowDown: -1 }[key];
  const size = Number(normalise(input.value || input.placeholder));
  if (!change || !Number.isInteger(size)) return false;
  const [name, axis] = input.dataset.setting.split(",");
  playground.setField(name, axis, String(Math.max(size + change, name === "padding" ? 0 : 1)));
  return true;
}

function moveAmongSteps(playground, key) {
  const { steps, ceilBox } = playground.lesson.walk;
  const [down, across] = ARROWS[key] ?? [];
  const step =
    { Home: steps[0], End: steps.at(-1) }[key] ?? steps[playground.step.number + down * ceilBox[1].length + across];
  if (step) playground.goTo(step.number);
  return Boolean(step);
}

// The browser's own undo knows one field at a time, and forgets a field that the script has filled.
function undoOrRedo(playground, { key, ctrlKey, metaKey, altKey, shiftKey, target }) {
  const action = { z: shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
  if (!action || !(ctrlKey || metaKey) || altKey || target === playground.parts.guess) return false;
  playground[action]();
  if (!target.isConnected) playground.root.focus({ preventScroll: true });
  return true;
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
  // In a notebook, keys go to the playground that has the focus, and must not reach the notebook's shortcuts.
  ("wholePage" in root.dataset ? document : root).addEventListener("keydown", (event) => {
    if (undoOrRedo(playground, event)) {
      event.stopPropagation();
      event.preventDefault();
    }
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

// Notebooks differ in where they run a script, so this starts every playground that has not been started.
const home = document.currentScript?.isConnected ? document.currentScript.getRootNode() : document;
for (const data of home.querySelectorAll(".maxpool-walk[data-fingerprint] > script[type]")) {
  const root = data.parentElement;
  const playground = new Playground(root, JSON.parse(data.textContent), storageFor(root));
  for (const follow of [followPointer, followTyping, followKeys]) follow(playground);
}
