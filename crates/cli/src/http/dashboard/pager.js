// Turning the pages of a list that only the broker has in full.

import { fill, onPress, setEnabled } from "./dom.js";
import { exact } from "./format.js";
import { refresh } from "./route.js";

export class Pager {
  offset = 0;

  constructor(root, limit) {
    this.element = root.querySelector(".pager");
    this.limit = limit;
    this.buttons = this.element.querySelectorAll("button");
    for (const button of this.buttons) {
      onPress(button, () => this.turnTo(this.offset + button.dataset.turn * limit));
    }
  }

  get fields() {
    return { offset: this.offset, limit: this.limit };
  }

  turnTo(offset) {
    this.offset = Math.max(0, offset);
    refresh();
  }

  /** Says that `shown` of `total` are in view. A page that has emptied gives way to the last. */
  show(shown, total) {
    if (this.offset > 0 && this.offset >= total) this.turnTo(total - 1 - ((total - 1) % this.limit));
    const [previous, next] = this.buttons;
    setEnabled(previous, this.offset > 0);
    setEnabled(next, this.offset + this.limit < total);
    this.element.hidden = total <= this.limit;
    fill(this.element, { range: `${exact(this.offset + 1)}–${exact(this.offset + shown)} of ${exact(total)}` });
  }
}
