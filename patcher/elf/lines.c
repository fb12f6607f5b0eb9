#include "patcher/elf/lines.h"

#include <dwarf.h>
#include <string.h>

enum {
    LISTED_CALLS = 4,
    NESTING_LIMIT = 200,
};

struct row {
    uint32_t address;
    int column;
    Dwarf_Off scope; /* the function, or the inlined copy of one, that it is in */
};

typedef ARRAY_OF(struct row) row_array;

void lines_open(struct lines *lines, const struct binary *binary)
{
    GElf_Shdr header;
    const bool has_own = binary_section(binary, ".debug_line", &header) != NULL;
    *lines =
        (struct lines){.binary = binary,
                       .debug_file = has_own ? NULL : debug_file_open(binary->elf, binary->path)};
    if (has_own || lines->debug_file)
        lines->dwarf =
            dwarf_begin_elf(has_own ? binary->elf : lines->debug_file, DWARF_C_READ, NULL);
}

void lines_close(struct lines *lines)
{
    dwarf_end(lines->dwarf);
    elf_end(lines->debug_file);
}

static bool ends_in_path(const char *path, const char *end)
{
    const size_t length = strlen(path);
    const size_t end_length = strlen(end);
    return length >= end_length && strcmp(path + length - end_length, end) == 0 &&
           (length == end_length || path[length - end_length - 1] == '/');
}

/* Either may be relative to a folder that the other spells out. */
static bool is_file(const char *path, const char *wanted)
{
    wanted += strncmp(wanted, "./", 2) == 0 ? 2 : 0;
    return path && (ends_in_path(path, wanted) || (*path != '/' && ends_in_path(wanted, path)));
}

static bool uses_file(Dwarf_Die *unit, const char *wanted)
{
    Dwarf_Files *files = NULL;
    size_t count = 0;
    if (dwarf_getsrcfiles(unit, &files, &count) == 0)
        for (size_t i = 0; i < count; i++)
            if (is_file(dwarf_filesrc(files, i, NULL, NULL), wanted))
                return true;
    return false;
}

static Dwarf_Off scope_at(Dwarf_Die *unit, Dwarf_Addr address, const struct line_search *search)
{
    Dwarf_Die *innermost = NULL;
    Dwarf_Die *scopes = NULL;
    const int count = dwarf_getscopes(unit, address, &innermost) > 0
                          ? dwarf_getscopes_die(innermost, &scopes)
                          : 0;
    Dwarf_Off found = 0;
    /* The address may also begin a function that is inlined into the line. */
    for (int i = 0, best = -1; i < count; i++) {
        const int tag = dwarf_tag(&scopes[i]);
        int line = -1;
        if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
            continue;
        if (!is_file(dwarf_decl_file(&scopes[i]), search->file) ||
            dwarf_decl_line(&scopes[i], &line) != 0 || line > (int)search->line)
            line = -1;
        if (line > best || best < 0)
            found = dwarf_dieoffset(&scopes[i]);
        best = line > best ? line : best;
        if (tag == DW_TAG_subprogram)
            break;
    }
    free(innermost);
    free(scopes);
    return found;
}

static void find_rows(const struct lines *lines, Dwarf_Die *unit, struct line_search *search,
                      row_array *rows)
{
    Dwarf_Lines *table = NULL;
    size_t count = 0;
    if (dwarf_getsrclines(unit, &table, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *entry = dwarf_onesrcline(table, i);
        bool is_statement = false;
        bool is_end = true;
        int line = 0;
        Dwarf_Addr address = 0;
        struct row row = {0};
        dwarf_linebeginstatement(entry, &is_statement);
        dwarf_lineendsequence(entry, &is_end);
        dwarf_lineno(entry, &line);
        dwarf_linecol(entry, &row.column);
        dwarf_lineaddr(entry, &address);
        row.address = binary_address(lines->binary, address);
        if (!is_statement || is_end || (uint32_t)line < search->line ||
            !binary_code_section(lines->binary, row.address) ||
            !is_file(dwarf_linesrc(entry, NULL, NULL), search->file))
            continue;
        if ((uint32_t)line == search->line) {
            row.scope = scope_at(unit, address, search);
            ARRAY_PUSH(*rows, row);
        } else if (!search->next_line || (uint32_t)line < search->next_line) {
            search->next_line = (uint32_t)line;
        }
    }
}

/* What the rows that a compiler marks as statements stand for. */
enum marking {
    MARKS_STARTS,  /* gcc, optimising: the start of a statement, in every copy of it */
    MARKS_PARTS,   /* gcc otherwise: every part of the one copy */
    MARKS_CHANGES, /* clang: wherever the line changes, which one pass can meet more than once */
};

static enum marking marking_of(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
    if (!producer || strncmp(producer, "GNU ", 4) != 0)
        return MARKS_CHANGES;
    const char *level = NULL;
    for (const char *at = producer; (at = strstr(at, " -O")) != NULL; at++)
        level = at + 3;
    return level && *level != '0' ? MARKS_STARTS : MARKS_PARTS;
}

static bool is_start(const row_array *rows, const struct row *row, enum marking marking)
{
    const struct row *first = row;
    ARRAY_EACH (other, *rows)
        if (marking == MARKS_STARTS ? other->column < first->column
                                    : other->scope == row->scope && other->address < first->address)
            first = other;
    return marking == MARKS_PARTS ? first->address == row->address : first->column == row->column;
}

static void choose_starts(const row_array *rows, enum marking marking, struct line_search *search)
{
    search->has_repeats |= rows->count && marking == MARKS_CHANGES;
    ARRAY_EACH (row, *rows) {
        bool is_new = is_start(rows, row, marking);
        ARRAY_EACH (known, search->starts)
            is_new &= *known != row->address;
        if (is_new)
            ARRAY_PUSH(search->starts, row->address);
    }
}

/* With the place that it is called from. */
struct inlined_copy {
    Dwarf_Die *entry;
    const char *file;
    Dwarf_Word line;
};

struct copy_walk {
    Dwarf_Files *files;
    bool (*visit)(void *context, const struct inlined_copy *copy); /* false ends the walk */
    void *context;
};

static bool visit_copy(const struct copy_walk *walk, Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0;
    struct inlined_copy copy = {.entry = entry};
    dwarf_formudata(dwarf_attr(entry, DW_AT_call_file, &attribute), &file);
    dwarf_formudata(dwarf_attr(entry, DW_AT_call_line, &attribute), &copy.line);
    copy.file = dwarf_filesrc(walk->files, file, NULL, NULL);
    return walk->visit(walk->context, &copy);
}

static bool walk_copies(const struct copy_walk *walk, Dwarf_Die *parent, int depth)
{
    Dwarf_Die entry;
    if (depth > NESTING_LIMIT || dwarf_child(parent, &entry) != 0)
        return true;
    do {
        const int tag = dwarf_tag(&entry);
        const bool may_hold_code = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram ||
                                   tag == DW_TAG_lexical_block || tag == DW_TAG_namespace;
        if ((tag == DW_TAG_inlined_subroutine && !visit_copy(walk, &entry)) ||
            (may_hold_code && !walk_copies(walk, &entry, depth + 1)))
            return false;
    } while (dwarf_siblingof(&entry, &entry) == 0);
    return true;
}

static void each_inlined_copy(Dwarf_Die *unit, bool (*visit)(void *, const struct inlined_copy *),
                              void *context)
{
    struct copy_walk walk = {.visit = visit, .context = context};
    if (dwarf_getsrcfiles(unit, &walk.files, NULL) == 0)
        walk_copies(&walk, unit, 0);
}

struct call_search {
    const struct lines *lines;
    const struct line_search *search;
    row_array *rows;
};

/* A line that is only a call may have no code but that of its inlined callee. */
static bool add_inlined_call(void *context, const struct inlined_copy *copy)
{
    const struct call_search *calls = context;
    Dwarf_Addr address = 0;
    if (copy->line != calls->search->line || !is_file(copy->file, calls->search->file) ||
        (dwarf_entrypc(copy->entry, &address) != 0 &&
         dwarf_ranges(copy->entry, 0, &(Dwarf_Addr){0}, &address, &(Dwarf_Addr){0}) <= 0))
        return true;
    const struct row row = {binary_address(calls->lines->binary, address), 0,
                            dwarf_dieoffset(copy->entry)};
    if (binary_code_section(calls->lines->binary, row.address))
        ARRAY_PUSH(*calls->rows, row);
    return true;
}

void lines_find(const struct lines *lines, struct line_search *search)
{
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         lines->dwarf && dwarf_get_units(lines->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        if (!uses_file(&unit, search->file))
            continue;
        search->has_file = true;
        row_array rows = {0};
        find_rows(lines, &unit, search, &rows);
        if (!rows.count)
            each_inlined_copy(&unit, add_inlined_call, &(struct call_search){lines, search, &rows});
        choose_starts(&rows, marking_of(&unit), search);
        free(rows.items);
    }
}

struct inline_search {
    const char *name;
    char *text;
    uint32_t count;
};

static bool is_listed(const char *list, const char *call)
{
    for (const char *at = list; (at = strstr(at, call)) != NULL; at++)
        if (at[strlen(call)] == ',' || !at[strlen(call)])
            return true;
    return false;
}

static bool note_copy(void *context, const struct inlined_copy *copy)
{
    struct inline_search *search = context;
    const char *name = dwarf_diename(copy->entry);
    if (!name || strcmp(name, search->name) != 0)
        return true;
    int line = 0;
    dwarf_decl_line(copy->entry, &line);
    const char *file = dwarf_decl_file(copy->entry);
    if (!search->text)
        search->text = xasprintf("it exists only inlined: it begins at %s:%d and is inlined at",
                                 lbasename(file ? file : "?"), line);
    char *call = xasprintf(" %s:%lu", lbasename(copy->file ? copy->file : "?"), copy->line);
    if (!is_listed(strstr(search->text, " inlined at"), call) && search->count++ <= LISTED_CALLS)
        search->text = reconcat(search->text, search->text, search->count > 1 ? "," : "",
                                search->count > LISTED_CALLS ? " and elsewhere" : call, NULL);
    free(call);
    return search->count <= LISTED_CALLS;
}

char *lines_describe_inlined(const struct lines *lines, const char *function)
{
    const char *colon = strrchr(function, ':');
    struct inline_search search = {.name = colon ? colon + 1 : function};
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         lines->dwarf && search.count <= LISTED_CALLS &&
         dwarf_get_units(lines->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        each_inlined_copy(&unit, note_copy, &search);
    }
    return search.text;
}
