// What is open is kept after the #, so that it can be linked to and the Back button works.

export const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function link(place) {
  const given = Object.entries(place).filter(([, value]) => value != null);
  return `#${new URLSearchParams(given)}`.replaceAll("%2F", "/");
}

export function go(place) {
  location.hash = link(place);
}
