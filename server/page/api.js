// The HTTP API. EventSource can send neither a body nor a token, so streams are read through fetch.

import { newToken, token } from "./login.js";

const SILENCE = 45_000; // Milliseconds. A live stream has a comment every 15 seconds.

const failure = (message, status) => Object.assign(new Error(message), { status });

async function request(path, options = {}, expected = "application/json") {
  const sent = token();
  const headers = { Accept: expected || "*/*", ...options.headers, ...(sent && { Authorization: `Bearer ${sent}` }) };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : failure("Cannot reach the server. Is graphcrew serve running?");
  });
  const { status } = response;
  if (status === 401) {
    if (await newToken(sent)) return request(path, options, expected);
    throw failure("You are not signed in.", status);
  }
  if (response.ok && (status === 204 || response.headers.get("Content-Type")?.startsWith(expected))) return response;
  const { detail } = await response.json().catch(() => ({}));
  const foreign = `The reply (${status}) did not come from graphcrew. Check the server and any proxy in front of it.`;
  throw failure(typeof detail === "string" ? detail : foreign, status);
}

/** A broken or silent connection just ends the stream: the caller sees that `run_completed` is missing. */
async function* events(path, options) {
  const response = await request(path, options, "text/event-stream");
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const read = async () => {
    const silence = setTimeout(() => reader.cancel(), SILENCE);
    const chunk = await reader.read().catch(() => ({ done: true }));
    clearTimeout(silence);
    options.signal.throwIfAborted();
    return chunk;
  };
  let unfinished = "";
  for (let chunk; !(chunk = await read()).done; ) {
    const lines = chunk.value.split("\n"); // A survey's result is one line of many chunks.
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

const json = async (path, options) => (await request(path, options)).json();
const get = (path, query) => json(query ? `${path}?${new URLSearchParams(query)}` : path);
// With no document ticked, all are meant. The server refuses an empty list rather than guess that.
const chosen = (body) => (body.documents?.length ? body : { ...body, documents: undefined });
const posting = (body) => ({ method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(chosen(body)) });
const part = encodeURIComponent;

export const api = {
  workflows: () => get("workflows"),
  me: () => get("me"),
  threads: (query) => get("threads", query),
  runs: (query) => get("runs", query),
  run: (id) => get(`runs/${part(id)}`),
  ask: (body, signal) => events("runs", { ...posting(body), signal }),
  follow: (id, signal) => events(`runs/${part(id)}/events`, { signal }),
  resume: (id, pause_id, signal) => events(`runs/${part(id)}/resume`, { ...posting({ pause_id }), signal }),
  cancel: (id) => json(`runs/${part(id)}/cancel`, { method: "POST" }),
  refuse: (id, pause_id) => json(`runs/${part(id)}/refuse`, posting({ pause_id })),
  table: (id, format) => request(`runs/${part(id)}/table?format=${format}`, {}, ""),

  search: (body) => json("search", posting(body)),
  entity: (name, query) => get(`entities/${part(name)}`, query),
  map: (body) => json("map", posting(body)),
  path: (body) => json("path", posting(body)),
  corrections: () => get("corrections"),
  correct: (body) => json("corrections", posting(body)),
  undo: (number) => request(`corrections/${number}`, { method: "DELETE" }),
  passage: (id) => get(`passages/${part(id)}`),
  library: () => get("library"),
  documents: (query) => get("documents", query),
  document: (name, query) => get(`documents/${part(name)}`, query),
  page: (body) => json("pages", posting(body)),
  original: (name) => request(`originals/${part(name)}`, {}, "application/octet-stream"),
  upload: (form) => json("documents", { method: "POST", body: form }),
  indexing: () => get("indexing"),
  remove: (name) => request(`documents/${part(name)}`, { method: "DELETE" }),
};
