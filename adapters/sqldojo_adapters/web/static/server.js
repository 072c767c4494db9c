// Calls the server. Paths are relative to wherever it is mounted.

import { parse, stringify } from "./exact_json.js";
import { currentToken, replaceToken } from "./token.js";

const ROOT = new URL("../../", import.meta.url);

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return send(`${path}?${new URLSearchParams(given)}`, { method: "GET" });
}

export const post = (path, body, options) => send(path, { ...options, method: "POST", body: stringify(body) });

async function send(path, options) {
  const token = currentToken();
  const headers = { "Content-Type": "application/json" };
  // A header holds bytes, one to a character.
  if (token) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  const response = await fetch(new URL(path, ROOT), { ...options, headers }).catch(() => {
    throw new Error("The server did not answer. Check that it is still running.");
  });
  if (response.status === 401) {
    await replaceToken(token);
    return send(path, options);
  }
  const text = await response.text();
  if (response.ok) return parse(text);
  // A proxy's refusal is not JSON.
  const message = response.headers.get("Content-Type")?.includes("json") && parse(text).message;
  throw new Error(message || `The server answered ${response.status} ${response.statusText}.`);
}
