// The HTTP API. EventSource can send neither a body nor a token, so streams are read through fetch.

import { byId } from "./dom.js";

let login = null;

async function request(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("Cannot reach the server. Is graphcrew serve running?");
  });
  if (response.status === 401 && (await (login ??= askForToken()))) return request(path, options);
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({}));
    throw new Error(typeof detail === "string" ? detail : `The server answered ${response.status}.`);
  }
  return response;
}

function askForToken() {
  const dialog = byId("login");
  dialog.returnValue = byId("token").value = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      login = null;
      sessionStorage.setItem("token", byId("token").value.replace(/[^ -~]/g, "").trim());
      resolve(dialog.returnValue === "given");
    };
  });
}

async function* events(path, options) {
  const response = await request(path, { ...options, headers: { ...options.headers, Accept: "text/event-stream" } });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  // A broken connection just ends the stream: the caller sees that `run_completed` is missing.
  const read = () => reader.read().catch(() => (options.signal.throwIfAborted(), { done: true }));
  for (let chunk; !(chunk = await read()).done; ) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

const get = async (path) => (await request(path)).json();
const part = encodeURIComponent;

export const api = {
  workflows: () => get("workflows"),
  runs: (filter) => get(`runs?${new URLSearchParams(filter)}`),
  run: (id) => get(`runs/${part(id)}`),
  entity: (name) => get(`entities/${part(name)}`),
  passage: (id) => get(`passages/${part(id)}`),
  cancel: (id) => request(`runs/${part(id)}/cancel`, { method: "POST" }),
  follow: (id, signal) => events(`runs/${part(id)}/events`, { signal }),
  resume: (id, signal) => events(`runs/${part(id)}/resume`, { method: "POST", signal }),
  ask: (body, signal) =>
    events("runs", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal,
    }),
};
