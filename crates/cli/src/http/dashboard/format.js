// Numbers, times and names, as people read them.

const whole = new Intl.NumberFormat("en");
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

/** Controls other than the tab and the line feed, and what reorders the text around it. */
const INVISIBLE = /(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu;

export const NOTHING = "–";

export const visible = (text) =>
  text.replace(INVISIBLE, (character) => `\\u{${character.codePointAt(0).toString(16)}}`);

export const words = (name) => name.replaceAll("_", " ");

export const exact = (number) => whole.format(number);

export const count = (number) => (number < 100_000 ? whole : brief).format(number);

export const counted = (number, noun) => `${exact(number)} ${noun}${number === 1 ? "" : "s"}`;

export function rate(perSecond) {
  if (perSecond === undefined) return NOTHING;
  return perSecond < 10 ? tenths.format(perSecond) : count(Math.round(perSecond));
}

export function bytes(size) {
  const step = [1, 2, 3].filter((power) => size >= 1024 ** power).length;
  return `${tenths.format(size / 1024 ** step)} ${["B", "KiB", "MiB", "GiB"][step]}`;
}

export function span(seconds) {
  if (seconds === null) return NOTHING;
  if (seconds < 1) return `${Math.round(seconds * 1000)}ms`;
  const parts = [[seconds / 86_400, "d"], [(seconds / 3600) % 24, "h"], [(seconds / 60) % 60, "m"], [seconds % 60, "s"]];
  const first = parts.findIndex(([amount]) => amount >= 1);
  return parts.slice(first, first + 2).map(([amount, unit]) => Math.floor(amount) + unit).join(" ");
}

/** Kept dead letters and delayed messages are by design; any other cause may be trouble. */
export const toneOf = (cause) => (["dead_letters", "only_delayed"].includes(cause) ? "calm" : "bad");
