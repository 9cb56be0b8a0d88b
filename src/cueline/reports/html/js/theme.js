"use strict";
// The button that switches between light and dark. A page's scripts are joined into one, and this is the first.

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
});
