// Who is signed in. The token, the user's own or the provider's, is kept for as long as the tab is open.

import { byId, el, fill, isolated } from "./dom.js";

let asking = null;
let declined = false;
let problem = "";

export const token = () => sessionStorage.getItem("token");

/** Whether there is another token to try than the refused one. Requests that fail together share a dialog. */
export async function newToken(refused) {
  if (token() !== refused) return true;
  if (declined) return false;
  return (asking ??= ask(refused).finally(() => (asking = null)));
}

async function call(path, body) {
  const posting = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, posting || { headers: token() ? { Authorization: `Bearer ${token()}` } : {} });
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.detail), { status: response.status });
  return reply;
}

async function ask(refused) {
  const { users, provider } = await call("auth/ways").catch(() => ({}));
  const dialog = byId("login");
  const field = byId("token");
  dialog.returnValue = field.value = "";
  if (users) {
    byId("login-title").textContent = "Sign in";
    field.labels[0].firstChild.textContent = provider ? "Or with a token of your own " : "Your token ";
  }
  if (provider && !byId("sign-in")) {
    byId("wrong-token").after(el("button.primary", { id: "sign-in", type: "button", onclick: signIn }, "Sign in with your organisation"));
    dialog.querySelector("[value=given]").classList.remove("primary");
  }
  const ended = sessionStorage.user ? "Your sign-in has expired, or was revoked. Sign in again." : "That token is wrong. Try again.";
  complain(problem || (refused === null ? "" : ended));
  problem = "";
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  declined = dialog.returnValue !== "given";
  if (declined) sessionStorage.removeItem("token");
  else {
    sessionStorage.token = field.value.replace(/[^ -~]/g, "").trim();
    // A request of the last user's must not be sent again as the next one's.
    if (users && (await showAccount())) await reload();
  }
  return !declined;
}

function complain(message) {
  Object.assign(byId("wrong-token"), { textContent: message, hidden: !message });
}

async function signIn() {
  try {
    const { address } = await call("auth/start", { afresh: Boolean(localStorage.signedOut) });
    sessionStorage.place = location.hash;
    location.assign(address);
  } catch (error) {
    complain(error.message);
  }
}

/** The provider sends the browser back here with a code, or with its reason for giving none. */
async function finishSignIn() {
  const { code, state, error } = Object.fromEntries(new URLSearchParams(location.search));
  if (!state && !error) return;
  history.replaceState(null, "", location.pathname + (sessionStorage.place ?? ""));
  try {
    if (!code) throw new Error("The provider did not sign you in. Try again.");
    sessionStorage.token = (await call("auth/finish", { code, state })).token;
    localStorage.removeItem("signedOut");
  } catch (failure) {
    problem = failure.message;
  }
}

/** Returns whether this is another user than the tab had, in which case what it kept is dropped. */
async function showAccount() {
  const me = await call("api/me").catch(({ status }) => status === 403 && { name: "", label: "" });
  if (!me) return false;
  fill(byId("account"), isolated(me.label), el("button.quiet", { onclick: signOut }, "Sign out"));
  const changed = ![undefined, me.name].includes(sessionStorage.user);
  if (changed) forget(token());
  sessionStorage.user = me.name;
  return changed;
}

function signOut() {
  localStorage.signedOut = true;
  forget();
  reload();
}

function forget(kept) {
  sessionStorage.clear();
  if (kept) sessionStorage.token = kept;
  history.replaceState(null, "", location.pathname);
}

const reload = () => new Promise(() => location.reload());

await finishSignIn();
if (token()) await showAccount();
