// What the server has said of its documents, as /api/library gives it.

import { api } from "./api.js";

export const library = { documents: null };
export const libraryChanges = new EventTarget();

export async function loadLibrary() {
  const now = await api.library();
  if (JSON.stringify(now) === JSON.stringify(library)) return;
  for (const name in library) delete library[name];
  Object.assign(library, now);
  libraryChanges.dispatchEvent(new Event("change"));
}
