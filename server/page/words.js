// The API's names and figures, as a reader would say them.

const STATUSES = { no_evidence: "no answer found", limit_reached: "stopped at a limit", cancelled: "stopped" };
const LIMITS = {
  max_iterations: "the limit on its rounds",
  max_handoffs: "the limit on its handoffs",
  max_depth: "the limit on agents calling agents",
  max_model_calls: "its budget of model calls",
  max_tokens: "its budget of tokens",
  repetitive_handoff_window: "a loop of handoffs between the same agents",
};
const WEB_PAGE = /<(?:!doctype html|html)\b[^]*>/i;

export const count = (number, noun, plural = `${noun}s`) => `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
export const duration = (seconds) => (seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`);
export const spoken = (name) => name.replaceAll("_", " ");
export const statusName = (status) => STATUSES[status] ?? spoken(status);
export const limitName = (reason) => LIMITS[reason] ?? `a limit (${spoken(reason ?? "unnamed")})`;
export const place = (passage) => [passage.document, passage.location].filter(Boolean).join(" · ");

/** A document that has no title of its own goes by its file's name, which need not be said twice. */
export function ownTitle({ name, title }) {
  const letters = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  return title && letters(title) !== letters(name.replace(/^.*\/|\.\w+$/g, "")) ? title : "";
}

export const withoutCommand = (notice) => notice.split(" To see why: ")[0];

/** An error may quote the whole page that a proxy sent in place of a reply. Its title is enough. */
export const withoutWebPage = (error) =>
  (error ?? "").replace(WEB_PAGE, (page) => /<title>([^<]+)/i.exec(page)?.[1].trim() ?? "a web page, not a reply");

export function dayName(date) {
  const daysAgo = Math.round((new Date().setHours(0, 0, 0, 0) - new Date(date).setHours(0, 0, 0, 0)) / 86_400_000);
  return ["Today", "Yesterday"][daysAgo] ?? date.toLocaleDateString("en", { dateStyle: "medium" });
}

export const fileName = (question) => question.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu)?.join("-").slice(0, 60) || "answer";
