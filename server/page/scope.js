// The documents and dates that the next question may draw on, as the API's filters.

import { byId, el, fill, isolated } from "./dom.js";

export const EVERYTHING = { documents: [], where: {}, since: null, until: null };
export const scope = { ...EVERYTHING };
export const scopeChanges = new EventTarget();

/** The pattern that matches just this file, or this folder if the name ends in a slash. */
export const patternOf = (name) => `/${name.replace(/[\\*?[\]]| $/g, "\\$&")}`;

export function setScope(changes) {
  Object.assign(scope, changes);
  const chip = ({ label, without }) =>
    el(
      "button.chip.scoped",
      { type: "button", "aria-label": `Remove ${label} from the scope`, onclick: () => (setScope(without), byId("question").focus()) },
      isolated(label),
      " ✕",
    );
  const parts = partsOf(scope);
  fill(byId("scope"), el("span.dim", {}, "Only"), parts.map(chip)).hidden = !parts.length;
  scopeChanges.dispatchEvent(new Event("change"));
}

export function choose(pattern, chosen) {
  const others = scope.documents.filter((each) => each !== pattern);
  setScope({ documents: chosen ? [...others, pattern] : others });
}

/** Each part of some filters, with the change that removes it. */
export function partsOf({ documents, where, since, until }) {
  return [
    ...documents.map((pattern) => ({
      label: pattern.replace(/^\/|\\(.)/g, "$1"),
      without: { documents: documents.filter((each) => each !== pattern) },
    })),
    ...Object.entries(where).map(([field, values]) => ({
      label: `${field}: ${values.join(" or ")}`,
      without: { where: Object.fromEntries(Object.entries(where).filter(([other]) => other !== field)) },
    })),
    since && { label: `from ${since}`, without: { since: null } },
    until && { label: `until ${until}`, without: { until: null } },
  ].filter(Boolean);
}
