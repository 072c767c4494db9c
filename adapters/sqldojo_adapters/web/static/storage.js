/** A saved setting. Where the browser forbids storage, as in some frames, it lasts until the page closes. */
export function remembered(area, name) {
  const key = `sqldojo.${name}`;
  let storage = null;
  try {
    storage = window[area];
  } catch {
    // Forbidden.
  }
  let value = storage?.getItem(key) ?? null;
  return {
    get: () => value,
    set(given) {
      value = given;
      storage?.setItem(key, given);
    },
  };
}
