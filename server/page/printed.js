// A PDF's page as it is printed. The server sends a picture, and the places of the quotes on it.

import { api } from "./api.js";
import { action, el, fill, keepingFocus } from "./dom.js";
import { library } from "./library.js";
import { revealQuote } from "./quoting.js";

export const pageOf = ({ document, location }) =>
  library.has_files && /\.pdf$/i.test(document) && +/^page (\d+)/.exec(location)?.[1];

/** Nothing for a passage that has no printed page. If the file has changed or gone, a line that says so. */
export async function printedPage(passage, quotes) {
  const cited = pageOf(passage);
  if (!cited) return null;
  const figure = el("figure.printed", {});
  const zoom = el("button.link", { "aria-pressed": "false", "data-key": "zoom" }, "Zoom");
  zoom.onclick = () => {
    zoom.ariaPressed = figure.classList.toggle("zoomed");
    revealQuote(figure);
  };

  // A sentence that runs over a page break belongs to the page on which it begins.
  const load = (page) =>
    api.page({ document: passage.document, page, quotes: Math.abs(page - cited) <= 1 ? quotes : [], passage: passage.text });
  async function quotedPage() {
    const page = await load(cited);
    const next = quotes.length && !page.marks.length && cited < page.pages && (await load(cited + 1));
    return next && next.marks.length ? next : page;
  }

  function show(page) {
    const number = page.page;
    const turnTo = (other, label) => {
      const button = action("button.link", label, () => load(other).then(show));
      return Object.assign(button, { disabled: other < 1 || other > page.pages, title: `Page ${other}` });
    };
    const [back, on] = [turnTo(number - 1, "← Page"), turnTo(number + 1, "Page →")];
    [back.dataset.key, on.dataset.key] = ["page back", "page on"];
    const picture = el("img", { src: page.image, width: page.width, height: page.height, alt: `Page ${number} of ${passage.document}` });
    keepingFocus(() =>
      fill(
        figure,
        el("figcaption.paging", {}, back, el("span.dim", {}, `${number} of ${page.pages}`), zoom, on),
        number === cited && quotes.length && !page.marks.length && el("p.note", {}, "The quote could not be placed on this page. It is marked in the text below."),
        el("div.viewport", { tabindex: 0 }, el("div.sheet", {}, picture, page.marks.map(highlight))),
      ),
    );
    return figure;
  }
  return quotedPage().then(show).catch((error) => el("p.warning", {}, error.message));
}

function highlight(box) {
  const element = el("span.highlight", {});
  const [left, top, width, height] = box.map((fraction) => `${100 * fraction}%`);
  Object.assign(element.style, { left, top, width, height });
  return element;
}
