// The only ways that data reaches the page. None of them parses markup.

import { visible } from "./format.js";

export const byId = (id) => document.getElementById(id);

/** Text that has not changed is left alone, so that a selection in it lasts. */
export function setText(element, text) {
  const shown = visible(text);
  if (element.textContent !== shown) element.textContent = shown;
}

/** Puts each of `texts` into the element under `root` whose `data-text` is its name. */
export function fill(root, texts) {
  for (const [name, text] of Object.entries(texts)) {
    const selector = `[data-text="${name}"]`;
    setText(root.matches(selector) ? root : root.querySelector(selector), text);
  }
}

/** Unlike `disabled`, this does not take the focus away. */
export function setEnabled(button, isEnabled) {
  button.ariaDisabled = !isEnabled;
}

export function onPress(button, act) {
  button.onclick = () => button.ariaDisabled !== "true" && act();
}

/**
 * Gives `parent` one copy of a template for each item. An item keeps its element from one call to
 * the next, and the focus stays with it, or else at its place in the list.
 */
export function repeat(parent, template, items, keyOf, update) {
  const focused = document.activeElement;
  const focusedAt = [...parent.children].findIndex((child) => child.contains(focused));
  const known = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const elements = items.map((item) => {
    const key = String(keyOf(item));
    const element = known.get(key) ?? byId(template).content.firstElementChild.cloneNode(true);
    known.delete(key);
    element.dataset.key = key;
    update(element, item);
    return element;
  });
  known.forEach((gone) => gone.remove());
  elements.forEach((element, index) => {
    const there = parent.children[index] ?? null;
    if (there !== element) parent.insertBefore(element, there);
  });
  if (focusedAt >= 0 && document.activeElement !== focused) {
    const heir = elements[Math.min(focusedAt, elements.length - 1)]?.querySelector(".opener");
    (focused.isConnected ? focused : heir)?.focus({ preventScroll: true });
  }
}

/** Shows a dialog, and resolves to whether its button `yes` closed it. */
export function ask(dialog) {
  dialog.returnValue = "";
  for (const button of dialog.querySelectorAll("button")) {
    button.onclick = () => dialog.close(button.value);
  }
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
