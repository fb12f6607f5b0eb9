// Building elements, the theme, and messages between sections. Strings only ever become text
// nodes, so nothing from the profiled program is read as markup.
"use strict";

const byId = (id) => document.getElementById(id);

// element("span.note", "text", child, ...)
function element(description, ...children) {
  const [tag, ...classes] = description.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  node.append(...children);
  return node;
}

// Unlike a spread, this takes a list of any length.
function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
}

function fillFacts(list, facts) {
  fill(
    list,
    facts.map(([name, value]) =>
      element("div", element("dt", name), element("dd", value ?? NOT_MEASURED)),
    ),
  );
}

// Text on a bar that is filled to `fraction`.
function shareBar(text, fraction) {
  const bar = element("span.share", text);
  bar.style.setProperty("--share", `${100 * (fraction || 0)}%`);
  return bar;
}

// With its link.
function showSection(id, isShown = true) {
  byId(id).hidden = document.querySelector(`nav a[href="#${id}"]`).hidden = !isShown;
}

function announce(topic, detail) {
  document.dispatchEvent(new CustomEvent(topic, { detail }));
}

function listen(topic, handler) {
  document.addEventListener(topic, (event) => handler(event.detail));
}

function onWidthChange(node, handler) {
  let width = node.clientWidth;
  new ResizeObserver(() => {
    if (node.clientWidth === width) return;
    width = node.clientWidth;
    requestAnimationFrame(handler);
  }).observe(node);
}

function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

{
  const system = matchMedia("(prefers-color-scheme: dark)");
  const setDark = (isDark) => {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    byId("theme").textContent = isDark ? "Light theme" : "Dark theme";
    announce("theme");
  };
  setDark(system.matches);
  system.addEventListener("change", () => setDark(system.matches));
  byId("theme").onclick = () => setDark(document.documentElement.dataset.theme !== "dark");
}
