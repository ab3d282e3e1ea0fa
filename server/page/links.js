// The buttons that lead to a passage, an entity or a file.

import { api } from "./api.js";
import { action, el, isolated, save } from "./dom.js";
import { library } from "./library.js";
import { openView } from "./panel.js";
import { place } from "./words.js";

/** `passage` is a citation, or anything with a `passage_id`, a `document` and perhaps a `quote`. */
export const showPassage = (passage) => openView("passage", passage);

export const passageLink = (passage, label = place(passage)) =>
  el("button.link", { onclick: () => showPassage(passage) }, isolated(label));

export const entityChip = (name) => el("button.chip.entity", { onclick: () => openView("entity", name) }, isolated(name));

export const downloadButton = (document) =>
  library.has_files &&
  action("button.link", "Download the original", async () => {
    const response = await api.original(document);
    const name = response.headers.get("Content-Disposition").split("''")[1];
    save(await response.blob(), decodeURIComponent(name));
  });
