// Numbers as the text report shows them, the same in every locale.
"use strict";

const NOT_MEASURED = "-";

// Three significant digits and a unit, after a mark: ~ for an estimate, > for a lower bound.
function formatDuration(ns, mark = "") {
  if (ns === null) return NOT_MEASURED;
  if (ns < 1) return `${mark === "~" ? mark : ""}<1 ns`;
  let unit = 0;
  for (; unit < 3 && ns >= 999.5; unit++) ns /= 1000;
  const decimals = ns >= 99.95 ? 0 : ns >= 9.995 || unit === 0 ? 1 : 2;
  const rounded = Math.round(ns * 10 ** decimals) / 10 ** decimals;
  return `${mark}${rounded.toFixed(decimals)} ${["ns", "us", "ms", "s"][unit]}`;
}

const formatCount = new Intl.NumberFormat("en-US").format;

function formatAmount(count, noun, plural = `${noun}s`) {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

function formatShare(fraction) {
  return fraction === null ? NOT_MEASURED : `${(100 * fraction).toFixed(1)}%`;
}
