#include "runtime/reports/writing/grid.h"

#include "runtime/support/names.h"

#include <string.h>
#include <sys/ioctl.h>

enum {
    MOST_COLUMNS = 16,
    COLUMN_GAP = 2,
    LEAST_NAME_WIDTH = 24,
    BRIEF_NAME_WIDTH = 100,
};

struct layout {
    uint32_t widths[MOST_COLUMNS]; /* 0 if left out */
    uint32_t name_width;
};

uint32_t grid_terminal_width(FILE *out)
{
    struct winsize size = {0};
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0)
        return UINT32_MAX;
    return size.ws_col ? size.ws_col : 80;
}

void grid_add_row(struct grid *grid, const struct short_text *cells, char *name, char *detail)
{
    memcpy(ARRAY_EXTEND(grid->cells, grid->column_count), cells,
           grid->column_count * sizeof *cells);
    struct grid_row *row = ARRAY_EXTEND(grid->rows, 1);
    row->name = name;
    row->detail = detail;
}

static uint32_t column_width(const struct grid *grid, uint32_t column)
{
    size_t width = strlen(grid->columns[column].title);
    bool is_wanted = !grid->columns[column].is_optional;
    for (uint32_t i = column; i < grid->cells.count; i += grid->column_count) {
        const char *text = grid->cells.items[i].text;
        width = strlen(text) > width ? strlen(text) : width;
        is_wanted |= strcmp(text, "-") != 0;
    }
    return is_wanted ? (uint32_t)width : 0;
}

static uint32_t numbers_width(const struct layout *layout)
{
    uint32_t width = 0;
    for (int column = 0; column < MOST_COLUMNS; column++)
        width += layout->widths[column] ? layout->widths[column] + COLUMN_GAP : 0;
    return width;
}

static struct layout fit(const struct grid *grid, uint32_t width)
{
    struct layout layout = {0};
    for (uint32_t column = 0; column < grid->column_count; column++)
        layout.widths[column] = column_width(grid, column);
    const uint32_t least = grid->least_name_width ? grid->least_name_width : LEAST_NAME_WIDTH;
    for (uint32_t priority = MOST_COLUMNS; priority > 1; priority--) {
        if ((!grid->brief_priority || priority < grid->brief_priority) &&
            numbers_width(&layout) + least <= width)
            break;
        for (uint32_t column = 0; column < grid->column_count; column++)
            if (grid->columns[column].priority == priority &&
                (!grid->kept_title || strcmp(grid->kept_title, grid->columns[column].title) != 0))
                layout.widths[column] = 0;
    }
    const uint32_t numbers = numbers_width(&layout);
    layout.name_width = width > numbers + 8 ? width - numbers : 8;
    if (grid->brief_priority && layout.name_width > BRIEF_NAME_WIDTH)
        layout.name_width = BRIEF_NAME_WIDTH;
    return layout;
}

static void write_row(FILE *out, const struct layout *layout, const struct short_text *cells,
                      const char *name, const char *detail)
{
    char line[MOST_COLUMNS * (sizeof *cells + COLUMN_GAP)];
    char *end = memset(line, ' ', sizeof line);
    for (int column = 0; column < MOST_COLUMNS; column++) {
        if (!layout->widths[column])
            continue;
        const size_t size = strlen(cells[column].text);
        end = (char *)mempcpy(end + layout->widths[column] - size, cells[column].text, size) +
              COLUMN_GAP;
    }
    fwrite(line, 1, (size_t)(end - line), out);
    /* Bytes are counted, which can only make a line shorter than the terminal. */
    const size_t length = strlen(name);
    if (length <= layout->name_width) {
        fprintf(out, "%s%s\n", name,
                detail && length + strlen(detail) <= layout->name_width ? detail : "");
        return;
    }
    fprintf(out, "%.*s...\n", name_fitting_length(name, (int)layout->name_width - 3), name);
}

void grid_write(FILE *out, struct grid *grid)
{
    const struct layout layout = fit(grid, grid->width ? grid->width : grid_terminal_width(out));
    struct short_text titles[MOST_COLUMNS] = {0};
    for (uint32_t column = 0; column < grid->column_count; column++)
        snprintf(titles[column].text, sizeof titles->text, "%s", grid->columns[column].title);
    write_row(out, &layout, titles, grid->name_title, NULL);
    const struct short_text *cells = grid->cells.items;
    ARRAY_EACH (row, grid->rows) {
        write_row(out, &layout, cells, row->name, row->detail);
        cells += grid->column_count;
        free(row->name);
        free(row->detail);
    }
    free(grid->cells.items);
    free(grid->rows.items);
}
