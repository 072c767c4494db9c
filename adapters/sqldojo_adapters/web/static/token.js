// Asks for the server's bearer token, and keeps it until the tab closes.

import { remembered } from "./storage.js";

const saved = remembered("sessionStorage", "token");
let asking = null;

export const currentToken = () => saved.get();

/** Resolves when there is a token to try other than `refused`, and rejects if the user declines. */
export async function replaceToken(refused) {
  if (saved.get() !== refused) return;
  asking ??= ask(refused).finally(() => (asking = null));
  await asking;
}

async function ask(refused) {
  const dialog = document.getElementById("token-dialog");
  const input = document.getElementById("token");
  document.getElementById("token-note").textContent = refused
    ? "The server refused that token. Try again."
    : "Enter the token that the server was started with. It is kept until this tab closes.";
  dialog.returnValue = input.value = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (!dialog.returnValue) throw new Error("This server needs a token.");
  saved.set(input.value.trim());
}
