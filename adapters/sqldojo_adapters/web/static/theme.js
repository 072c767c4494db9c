// Light or dark: the system's choice, until the user makes one.

import { remembered } from "./storage.js";

export function startTheme(toggle) {
  const saved = remembered("localStorage", "theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () => ((saved.get() ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark");
  function apply() {
    document.documentElement.style.colorScheme = saved.get() ?? "";
    toggle.title = toggle.ariaLabel = `Switch to the ${other()} theme`;
  }
  toggle.addEventListener("click", () => {
    saved.set(other());
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}
