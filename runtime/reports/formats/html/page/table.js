// A sortable, searchable table that only builds the rows in view, so its length does not matter.
//
// A column has a `title` and a `value(row)` to sort by, and may have a `cell(row)` that returns
// text or an element. With a `width` in pixels it holds numbers; otherwise it stretches by `grow`.
"use strict";

class Table {
  static ROW_HEIGHT = 28;
  static SPARE_ROWS = 8;
  static LEAST_TEXT_WIDTH = 220;

  // Options: columns, rows, visibleRows, emptyText, sortBy (a column's title), onSelect(row), and
  // search: {input, counter, text(row)}.
  constructor(container, options) {
    Object.assign(this, { container, visibleRows: 8, selected: null }, options);
    if (!this.rows.length) {
      container.append(element("p.empty", this.emptyText));
      if (this.search) this.search.input.hidden = true;
      return;
    }
    this.build();
    this.sorted = this.rows;
    this.sortColumn = this.columns.find((column) => column.title === this.sortBy);
    this.isDescending = true;
    this.sort();
  }

  build() {
    const { container, columns } = this;
    const least = (column) => column.width ?? Table.LEAST_TEXT_WIDTH;
    const track = (column) =>
      column.width ? `${column.width}px` : `minmax(${least(column)}px, ${column.grow ?? 1}fr)`;
    container.className = "table";
    container.role = this.onSelect ? "grid" : "table";
    container.tabIndex = 0;
    container.style.maxHeight = `${(this.visibleRows + 1.5) * Table.ROW_HEIGHT}px`;
    container.style.setProperty("--row-height", `${Table.ROW_HEIGHT}px`);
    container.style.setProperty("--tracks", columns.map(track).join(" "));
    container.style.setProperty("--least-width", `${sumOf(columns, least) + 20}px`);

    this.head = element("div.row.head", ...columns.map((column) => this.buildTitle(column)));
    this.head.role = "row";
    this.body = element("div.body");
    this.body.role = "rowgroup";
    container.append(this.head, this.body);
    container.onscroll = () => this.draw();
    if (this.onSelect) container.onkeydown = (event) => this.moveSelection(event);
    if (this.search) this.search.input.oninput = () => this.filter();
  }

  buildTitle(column) {
    const title = element(column.width ? "div.number" : "div", element("button", column.title));
    title.role = "columnheader";
    title.onclick = () => {
      this.isDescending = column === this.sortColumn ? !this.isDescending : Boolean(column.width);
      this.sortColumn = column;
      this.sort();
    };
    return title;
  }

  // What was not measured comes last, whichever the direction.
  sort() {
    this.columns.forEach((column, index) => {
      const direction = this.isDescending ? "descending" : "ascending";
      this.head.children[index].ariaSort = column === this.sortColumn ? direction : null;
    });
    if (this.sortColumn) {
      const sign = this.isDescending ? -1 : 1;
      const compare = (left, right) =>
        left === null || right === null
          ? (left === null) - (right === null)
          : sign * ((left > right) - (left < right));
      this.sorted = this.rows
        .map((row) => ({ row, key: this.sortColumn.value(row) }))
        .sort((left, right) => compare(left.key, right.key))
        .map(({ row }) => row);
    }
    this.filter();
  }

  // A row matches if it has every word of the search, in any letter case.
  filter() {
    const words = this.search?.input.value.toLowerCase().match(/\S+/g);
    this.shown = !words
      ? this.sorted
      : this.sorted.filter((row) => {
          const text = this.search.text(row).toLowerCase();
          return words.every((word) => text.includes(word));
        });
    if (this.search) {
      this.search.counter.textContent =
        (words ? `${formatCount(this.shown.length)} of ` : "") + formatCount(this.rows.length);
    }
    this.container.ariaRowCount = this.shown.length + 1;
    this.container.scrollTop = 0;
    if (this.onSelect && this.shown.length && !this.shown.includes(this.selected)) {
      this.select(this.shown[0]);
    } else {
      this.draw();
    }
  }

  find(text) {
    this.search.input.value = text;
    this.filter();
  }

  select(row) {
    this.selected = row;
    this.draw();
    this.onSelect(row);
  }

  // Selects a row and scrolls to it, ending a search that hides it.
  reveal(row) {
    if (!this.shown.includes(row)) this.find("");
    const top = this.shown.indexOf(row) * Table.ROW_HEIGHT;
    const lowest = top + 2 * Table.ROW_HEIGHT - this.container.clientHeight;
    this.container.scrollTop = Math.min(top, Math.max(lowest, this.container.scrollTop));
    this.select(row);
  }

  moveSelection(event) {
    const page = this.visibleRows;
    const steps = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -page,
      PageDown: page,
      Home: -Infinity,
      End: Infinity,
    };
    if (!(event.key in steps) || !this.shown.length) return;
    event.preventDefault();
    const index = this.shown.indexOf(this.selected) + steps[event.key];
    this.reveal(this.shown[Math.max(0, Math.min(index, this.shown.length - 1))]);
  }

  draw() {
    const first = Math.max(
      0,
      Math.floor(this.container.scrollTop / Table.ROW_HEIGHT) - Table.SPARE_ROWS,
    );
    const rows = this.shown.slice(first, first + this.visibleRows + 2 * Table.SPARE_ROWS);
    this.body.style.height = rows.length ? `${this.shown.length * Table.ROW_HEIGHT}px` : "";
    this.body.style.paddingTop = `${first * Table.ROW_HEIGHT}px`;
    fill(
      this.body,
      rows.map((row, index) => this.buildRow(row, first + index)),
    );
    if (!rows.length) this.body.append(element("p.empty", "Nothing matches."));
  }

  buildRow(row, index) {
    const line = element(
      "div.row",
      ...this.columns.map((column) => {
        const content = (column.cell ?? column.value)(row) ?? NOT_MEASURED;
        const cell = element(column.width ? "div.number" : "div", content);
        cell.role = this.onSelect ? "gridcell" : "cell";
        if (!column.width) cell.title = column.value(row) ?? "";
        return cell;
      }),
    );
    line.role = "row";
    line.ariaRowIndex = index + 2;
    if (this.onSelect) {
      line.ariaSelected = row === this.selected;
      line.onclick = () => this.select(row);
    }
    return line;
  }
}

function countColumn(title, key, width = 100) {
  return { title, width, value: (row) => row[key], cell: (row) => formatCount(row[key]) };
}

// One of a row's finished figures.
function figureColumn(title, index, width = title.length > 7 ? 96 : 80) {
  return { title, width, value: (row) => row.values[index], cell: (row) => row.texts[index] };
}

const STATISTICS = ["Mean", "Min", "p50", "p90", "p99", "p99.9", "Max"];

function statisticColumns(first, width) {
  return STATISTICS.map((title, index) => figureColumn(title, first + index, width));
}

// For names and other text from the program. `remark(row)` follows it, in grey.
function codeColumn(title, value, remark = () => "") {
  const cell = (row) =>
    element("span.code", value(row) ?? NOT_MEASURED, element("span.note", remark(row)));
  return { title, value, cell };
}
