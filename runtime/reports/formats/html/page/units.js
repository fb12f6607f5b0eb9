// Texts for the few numbers that only the page can know, such as ticks and sums of frames. The
// rules are those of the text report, and come with the data. A mark is an index into their signs.
"use strict";

const NOT_MEASURED = details.not_measured;

function formatterOf(rules) {
  const formats = rules.map(
    ({ decimals, grouped }) =>
      new Intl.NumberFormat("en-US", { minimumFractionDigits: decimals, useGrouping: grouped }),
  );
  return (value, mark = 0) => {
    const index = rules.findIndex((rule) => value < rule.below);
    if (index < 0) return NOT_MEASURED;
    const { tenths, decimals, unit, signs } = rules[index];
    const number = tenths ? formats[index].format(Math.round((value * 10) / tenths) / 10 ** decimals) : "";
    return signs[mark] + number + unit;
  };
}

const formatDuration = formatterOf(details.duration_rules);
const formatCount = formatterOf(details.count_rules);
const formatPercent = formatterOf(details.share_rules);

const withPercentSign = (text) => (text === NOT_MEASURED ? text : `${text}%`);
const formatShare = (fraction) => withPercentSign(formatPercent(100 * fraction));

// `count` is a text, and may have a mark.
const withNoun = (count, noun) => `${count} ${noun}${/^\D?1$/.test(count) ? "" : "s"}`;
