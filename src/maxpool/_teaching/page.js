// Shows the steps that Python worked out. Each walk keeps its own state, since a notebook may hold many.
(() => {
  const STEP_MILLISECONDS = 1200;

  function readScene(element) {
    const lens = element.querySelector(".mp-grid svg").cloneNode(true);
    lens.removeAttribute("style");
    lens.setAttribute("aria-hidden", "true");
    element.querySelector(".mp-lens").replaceChildren(lens);
    return { element, lens, steps: JSON.parse(element.querySelector("script").textContent) };
  }

  function keepInSight(mark) {
    const grid = mark.closest(".mp-grid");
    const [inner, outer] = [mark.getBoundingClientRect(), grid.getBoundingClientRect()];
    grid.scrollLeft += Math.min(inner.left - outer.left, 0) || Math.max(inner.right - outer.right, 0);
  }

  function showStep({ element, lens, steps }, view, number) {
    const step = steps[number];
    const marks = element.querySelector(`[data-for="${view}"] .mp-marks`);
    marks.innerHTML = step[view].marks;
    keepInSight(marks);
    lens.querySelector(".mp-marks").innerHTML = step.values.marks;
    for (const [name, value] of Object.entries(step.lens)) lens.setAttribute(name, value);
    const words = element.querySelector(".mp-words");
    words.innerHTML = step[view].words;
    // The words never give height back, or on a narrow screen the output would slide from under the pointer.
    words.style.minHeight = `${words.offsetHeight}px`;
    for (const cell of element.querySelectorAll("[data-step]")) {
      cell.classList.toggle("mp-now", Number(cell.dataset.step) === number);
      cell.classList.toggle("mp-later", Number(cell.dataset.step) > number);
    }
  }

  function bringToLife(root) {
    const elements = [...root.querySelectorAll("[data-scene]")];
    const scenes = Object.fromEntries(elements.map((element) => [element.dataset.scene, readScene(element)]));
    const button = (action) => root.querySelector(`[data-action="${action}"]`);
    const last = scenes.ceil.steps.length - 1;
    let current = 0;
    let timer = null;

    function show(number = current) {
      const { mode, view } = root.dataset;
      for (const element of elements) element.hidden = element.dataset.scene !== mode;
      showStep(scenes[mode], view, number);
      for (const choice of root.querySelectorAll("[data-set-mode], [data-set-view]")) {
        choice.setAttribute("aria-pressed", choice.dataset.setMode === mode || choice.dataset.setView === view);
      }
      button("previous").setAttribute("aria-disabled", current === 0);
      button("next").setAttribute("aria-disabled", current === last);
      button("play").textContent = button("play").dataset[timer ? "pause" : "play"];
    }

    function stopAt(number) {
      clearTimeout(timer);
      timer = null;
      current = Math.max(0, Math.min(number, last));
      show();
      scenes[root.dataset.mode].element.querySelectorAll(".mp-now").forEach(keepInSight);
    }

    function playFrom(number) {
      stopAt(number);
      if (current === last || !root.isConnected) return;
      timer = setTimeout(() => playFrom(current + 1), STEP_MILLISECONDS);
      show();
    }

    const actions = {
      previous: () => stopAt(current - 1),
      next: () => stopAt(current + 1),
      play: () => (timer ? stopAt(current) : playFrom(current === last ? 0 : current)),
    };
    const keys = {
      ArrowLeft: actions.previous,
      ArrowRight: actions.next,
      Home: () => stopAt(0),
      End: () => stopAt(last),
    };

    root.addEventListener("click", ({ target }) => {
      const { action, step, setMode, setView } = target.closest("button, [data-step]")?.dataset ?? {};
      if (action) actions[action]();
      if (step) stopAt(Number(step));
      if (setMode) root.dataset.mode = setMode;
      if (setView) root.dataset.view = setView;
      if (setMode || setView) show();
    });
    for (const grid of root.querySelectorAll(".mp-grid:has([data-step])")) {
      grid.addEventListener("pointerover", ({ target }) => {
        const cell = target.closest("[data-step]");
        if (cell) show(Number(cell.dataset.step));
      });
      grid.addEventListener("pointerleave", () => show());
    }
    // In a notebook the keys belong to the walk that has the focus.
    ("wholePage" in root.dataset ? document : root).addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      event.stopPropagation();
      keys[event.key]();
    });

    root.querySelector(".mp-controls").hidden = false;
    show();
  }

  // Notebooks differ in where they run a script, so look for every walk that has not yet been seen.
  const home = document.currentScript?.isConnected ? document.currentScript.getRootNode() : document;
  for (const root of home.querySelectorAll(".maxpool-walk")) {
    if (!root.maxpoolIsLive) bringToLife(root);
    root.maxpoolIsLive = true;
  }
})();
