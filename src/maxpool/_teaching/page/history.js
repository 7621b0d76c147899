// The history keeps every earlier state of a playground, for Undo and Redo.

const MOST_STATES_STORED = 50;

class UndoHistory {
  constructor(storage) {
    Object.assign(this, { storage, past: [], future: [] }, storage.load("history"));
  }

  // Call this before `state` changes. States that were undone move to the past, so a stray key cannot lose them.
  record(state) {
    if (this.future.length) this.past.push(state, ...this.future.splice(0).reverse());
    this.past.push(state);
    this.#save();
  }

  undo(state) {
    return this.#move(state, this.past, this.future);
  }

  redo(state) {
    return this.#move(state, this.future, this.past);
  }

  #move(state, from, to) {
    if (from.length === 0) return state;
    to.push(state);
    const restored = from.pop();
    this.#save();
    return restored;
  }

  // The browser's storage is small, so only the nearest states survive a reload.
  #save() {
    const [past, future] = [this.past, this.future].map((states) => states.slice(-MOST_STATES_STORED));
    this.storage.save("history", { past, future });
  }
}
