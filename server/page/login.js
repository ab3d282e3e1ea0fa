// The server's token, which is kept for as long as the tab is open.

import { byId } from "./dom.js";

let asking = null;

export const token = () => sessionStorage.getItem("token");

/** Whether there is another token to try than the refused one. Requests that fail together share a dialog. */
export async function newToken(refused) {
  if (token() !== refused) return true;
  return (asking ??= ask(refused !== null).finally(() => (asking = null)));
}

function ask(wasWrong) {
  const dialog = byId("login");
  dialog.returnValue = byId("token").value = "";
  byId("wrong-token").hidden = !wasWrong;
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const given = dialog.returnValue === "given";
      if (given) sessionStorage.setItem("token", byId("token").value.replace(/[^ -~]/g, "").trim());
      else sessionStorage.removeItem("token");
      resolve(given);
    };
  });
}
