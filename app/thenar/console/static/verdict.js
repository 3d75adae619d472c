// The result card: who or nobody, and what the score means.

import { button, byId, element } from "./dom.js";

const SUREST_SCORE = 0.6; // rarer chances than this cannot be measured, so they are not put into words
const MARKS = { good: "✓", bad: "✕", warn: "!" };

/** A stranger reaches the score t with a chance of at most 10^(-10 t). */
export function odds(score) {
  if (score >= SUREST_SCORE) return "less than once in a million tries";
  const tries = (10 ** (10 * score) + 1e-6).toLocaleString("en", {
    maximumSignificantDigits: 1,
    roundingMode: "floor",
  });
  return tries === "1" ? "all the time" : `at most once in ${tries} tries`;
}

/** Rounded down, so that a miss never reads as reaching its threshold. */
const figure = (score) => (Math.floor(score * 1000 + 1e-9) / 1000).toFixed(3);

function meter({ score, threshold }) {
  const bar = element("div", { className: "meter", ariaHidden: "true" });
  bar.style.setProperty("--score", score);
  bar.style.setProperty("--threshold", threshold);
  const labelled = (label, value) => element("span", {}, `${label} `, element("b", {}, figure(value)));
  return [bar, element("p", { className: "figures" }, labelled("Score", score), " ", labelled("Threshold", threshold))];
}

export function clearVerdict() {
  byId("verdict").replaceChildren();
}

/** `scored` is an answer with a score and a threshold; `offers` maps buttons' labels to their handlers. */
export function showVerdict({ tone, label, headline, text, scored, offers = {} }) {
  const mark = element("span", { className: "mark", ariaHidden: "true" }, MARKS[tone]);
  const title = element("div", {}, element("p", { className: "label" }, label), element("h2", {}, headline));
  const buttons = Object.entries(offers).map(([name, handler]) => button(name, handler));
  const card = element(
    "div",
    { className: `verdict ${tone}` },
    element("div", { className: "title" }, mark, title),
    scored && meter(scored),
    element("p", {}, text),
    buttons.length > 0 && element("div", { className: "row" }, buttons),
  );
  byId("verdict").replaceChildren(card);
  card.scrollIntoView({ block: "nearest" });
}
