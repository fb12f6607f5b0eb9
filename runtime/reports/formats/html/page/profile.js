// The data of the page. `report` is the JSON report with its own rows for functions, and `details`
// has the rest. A row's figures come finished: `texts` to show, and `values` to sort by.
"use strict";

const details = JSON.parse(byId("detail-data").textContent);
const report = JSON.parse(byId("report-data").textContent);

const sumOf = (rows, value) => rows.reduce((sum, row) => sum + value(row), 0);

// Where a function's figures are in its `values` and `texts`.
const [SHARE, SELF, TOTAL, OFF_CPU, CALLS, FIRST_STATISTIC] = d3.range(6);

// A number loses digits beyond 2^53, which a call's 64-bit values can have. Reading the digits
// themselves is slow, so it is only done when they are needed.
const isInexact = (value) => typeof value === "number" && !Number.isSafeInteger(value);
if (report.functions.some((row) => row.slowest.some((call) => call.args.some(isInexact)))) {
  const exact = JSON.parse(byId("report-data").textContent, (key, value, context) =>
    isInexact(value) && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value,
  );
  report.functions.forEach((row, index) => {
    row.slowest = exact.functions[index].slowest;
  });
}
