#include "runtime/reports/top/screen.h"

#include "runtime/reports/writing/table.h"
#include "runtime/reports/writing/units.h"
#include "runtime/support/names.h"

#include <curses.h>
#include <locale.h>
#include <unistd.h>

enum {
    FRAME_LINES = 3, /* the heading, the titles and the footer */
    LEAST_LINES_FOR_HISTOGRAM = 12,
    MOST_HISTOGRAM_LINES = 17,
    ESCAPE_DELAY_MS = 50,
    ESCAPE = 27,
    DELETE = 127,
    CONTROL_U = 21,
};

struct text {
    FILE *out;
    char *bytes;
    size_t size;
};

bool top_screen_open(struct top_screen *screen, struct top_view *view)
{
    *screen = (struct top_screen){.view = view};
    setlocale(LC_CTYPE, "");
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) || !newterm(NULL, stdout, stdin))
        return false;
    if (!tigetstr("cup")) {
        endwin();
        return false;
    }
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    return true;
}

void top_screen_close(struct top_screen *screen)
{
    endwin();
    free(screen->chosen_name);
    screen->chosen_name = NULL;
}

static FILE *begin_text(struct text *text)
{
    text->out = open_memstream(&text->bytes, &text->size);
    if (!text->out)
        xmalloc_failed(BUFSIZ);
    return text->out;
}

static void draw_text(struct text *text, int top)
{
    fclose(text->out);
    char *rest = text->bytes;
    for (int y = top; rest && *rest && y < LINES; y++) {
        mvaddnstr(y, 0, strsep(&rest, "\n"), COLS);
        /* A character that the locale lacks is spelled out, and may run over the edge. */
        if (move(y + 1, 0) == OK)
            clrtobot();
    }
    free(text->bytes);
}

static void highlight(int y, attr_t attributes)
{
    mvchgat(y, 0, -1, attributes, 0, NULL);
}

static void find_selection(struct top_screen *screen)
{
    const function_array *rows = &screen->view->rows;
    screen->is_chosen_absent = screen->chosen_name != NULL;
    for (uint32_t row = 0; row < rows->count && screen->is_chosen_absent; row++) {
        if (rows->items[row]->address == screen->chosen_address &&
            strcmp(rows->items[row]->name, screen->chosen_name) == 0) {
            screen->row = row;
            screen->is_chosen_absent = false;
        }
    }
    if (screen->row >= rows->count)
        screen->row = rows->count ? rows->count - 1 : 0;
    const uint32_t page = screen->page_rows;
    if (screen->row >= screen->first_row + page)
        screen->first_row = screen->row + 1 - page;
    if (screen->first_row + page > rows->count)
        screen->first_row = rows->count > page ? rows->count - page : 0;
    if (screen->row < screen->first_row)
        screen->first_row = screen->row;
}

static void draw_table(const struct top_screen *screen)
{
    const struct top_view *view = screen->view;
    struct text text;
    FILE *out = begin_text(&text);
    top_view_write_heading(out, view);
    top_view_write_rows(out, view, screen->first_row, screen->page_rows, (uint32_t)COLS);
    if (!view->rows.count)
        fputs(top_view_emptiness(view), out);
    draw_text(&text, 0);
    highlight(1, A_BOLD);
    if (view->rows.count && !screen->is_chosen_absent)
        highlight(2 + (int)(screen->row - screen->first_row), A_REVERSE);
}

static void draw_histogram(const struct top_screen *screen, int lines)
{
    struct text text;
    FILE *out = begin_text(&text);
    if (screen->is_chosen_absent) {
        fprintf(out, "%s\nIt was not called in this interval.", screen->chosen_name);
    } else if (screen->view->rows.count) {
        const struct profile_function *function = screen->view->rows.items[screen->row];
        char *module = table_module_detail(function, true);
        fprintf(out, "%s%s\n", function->name, module);
        free(module);
        top_view_write_histogram(out, function, (uint32_t)lines - 1, (uint32_t)COLS);
    }
    draw_text(&text, LINES - 1 - lines);
    highlight(LINES - 1 - lines, A_BOLD | A_UNDERLINE);
}

static void draw_footer(const struct top_screen *screen)
{
    const struct top_view *view = screen->view;
    struct text text;
    FILE *out = begin_text(&text);
    char *filter = name_printable(view->filter);
    if (screen->is_editing_filter) {
        fprintf(out, "Filter: %s_  (Enter keeps it, Esc clears it)", filter);
    } else {
        if (screen->is_frozen)
            fputs("FROZEN  ", out);
        if (*filter)
            fprintf(out, "/%s  ", filter);
        if (view->rows.count)
            fprintf(out, "%s of %s  ", units_count(screen->row + 1).text,
                    units_count(view->rows.count).text);
        fputs("q quit  </> sort  / filter  h histogram  f freeze  ~ estimated", out);
    }
    free(filter);
    draw_text(&text, LINES - 1);
    highlight(LINES - 1, A_REVERSE);
}

void top_screen_draw(struct top_screen *screen)
{
    int histogram_lines = (LINES - FRAME_LINES) * 2 / 5;
    if (histogram_lines > MOST_HISTOGRAM_LINES)
        histogram_lines = MOST_HISTOGRAM_LINES;
    if (screen->hides_histogram || LINES < LEAST_LINES_FOR_HISTOGRAM)
        histogram_lines = 0;
    screen->page_rows = LINES > FRAME_LINES ? (uint32_t)(LINES - FRAME_LINES - histogram_lines) : 1;
    find_selection(screen);
    erase();
    draw_table(screen);
    if (histogram_lines)
        draw_histogram(screen, histogram_lines);
    if (LINES > FRAME_LINES)
        draw_footer(screen);
    refresh();
}

static void move_selection(struct top_screen *screen, int64_t distance)
{
    const function_array *rows = &screen->view->rows;
    if (!rows->count)
        return;
    const int64_t row = screen->row + distance;
    screen->row = row < 0 ? 0 : row >= rows->count ? rows->count - 1 : (uint32_t)row;
    free(screen->chosen_name);
    screen->chosen_name = xstrdup(rows->items[screen->row]->name);
    screen->chosen_address = rows->items[screen->row]->address;
}

static void rearrange(struct top_screen *screen)
{
    free(screen->chosen_name);
    screen->chosen_name = NULL;
    screen->row = 0;
    top_view_arrange(screen->view);
}

static void edit_filter(struct top_screen *screen, int key)
{
    char *filter = screen->view->filter;
    size_t length = strlen(filter);
    if (key == ESCAPE || key == CONTROL_U) {
        length = 0;
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        while (length && (filter[--length] & 0xc0) == 0x80)
            continue;
    } else if (key >= ' ' && key <= UINT8_MAX && length + 1 < TOP_FILTER_BYTES) {
        filter[length++] = (char)key;
    }
    filter[length] = '\0';
    screen->is_editing_filter = key != ESCAPE && key != '\n' && key != KEY_ENTER;
    rearrange(screen);
}

static void move_sort(struct top_screen *screen, uint32_t distance)
{
    screen->view->sort = (screen->view->sort + distance) % TOP_SORT_COUNT;
    rearrange(screen);
}

static void take_key(struct top_screen *screen, int key)
{
    if (key == KEY_UP || key == 'k' || key == KEY_DOWN || key == 'j')
        move_selection(screen, key == KEY_UP || key == 'k' ? -1 : 1);
    else if (key == KEY_PPAGE || key == KEY_NPAGE)
        move_selection(screen, (key == KEY_PPAGE ? -1 : 1) * (int64_t)screen->page_rows);
    else if (key == KEY_HOME || key == KEY_END)
        move_selection(screen, key == KEY_HOME ? INT32_MIN : INT32_MAX);
    else if (key == KEY_LEFT || key == '<')
        move_sort(screen, TOP_SORT_COUNT - 1);
    else if (key == KEY_RIGHT || key == '>' || key == 's')
        move_sort(screen, 1);
    else if (key == '/')
        screen->is_editing_filter = true;
    else if (key == ESCAPE)
        edit_filter(screen, key);
    else if (key == 'h' || key == '\n')
        screen->hides_histogram = !screen->hides_histogram;
    else if (key == 'f' || key == ' ')
        screen->is_frozen = !screen->is_frozen;
}

bool top_screen_take_keys(struct top_screen *screen)
{
    for (int key = 0; (key = getch()) != ERR;) {
        if (screen->is_editing_filter)
            edit_filter(screen, key);
        else if (key == 'q')
            return false;
        else
            take_key(screen, key);
    }
    return true;
}
