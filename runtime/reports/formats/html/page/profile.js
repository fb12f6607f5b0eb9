// The data of the page. `report` is the JSON report; `details` adds histograms and the call tree.
"use strict";

const details = JSON.parse(byId("detail-data").textContent);
const report = JSON.parse(byId("report-data").textContent);

const sumOf = (rows, value) => rows.reduce((sum, row) => sum + value(row), 0);
const allSelfNs = sumOf(report.functions, (row) => row.self_ns ?? 0);

report.functions.forEach((row, index) => {
  row.distribution = details.distributions[index];
});

// Which of a function's numbers are estimates or lower bounds.
const marks = {
  self: (row) => (row.self_estimated ? "~" : row.lower_bound ? ">" : ""),
  total: (row) => (row.total_estimated ? "~" : row.lower_bound ? ">" : ""),
  // Calls that did not end are missing from the percentiles, and do not lower them.
  durations: (row) => (row.estimated ? "~" : row.distribution.cut ? ">" : ""),
};

// The mark of a sum of marked numbers.
const combineMarks = (left, right) => (left === "~" || right === "~" ? "~" : left || right);

// A number loses digits beyond 2^53, which a call's 64-bit values can have. Reading the digits
// themselves is slow, so it is only done when they are needed.
const isInexact = (value) => typeof value === "number" && !Number.isSafeInteger(value);
if (
  report.functions.some((row) => row.slowest.some((call) => call.args.some(isInexact))) ||
  report.transaction_totals.some((row) => row.slowest.some((slow) => isInexact(slow.key)))
) {
  const exact = JSON.parse(byId("report-data").textContent, (key, value, context) =>
    isInexact(value) && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value,
  );
  for (const list of ["functions", "transaction_totals"]) {
    report[list].forEach((row, index) => {
      row.slowest = exact[list][index].slowest;
    });
  }
}
