#include "patcher/elf/lines.h"

#include "patcher/elf/debug_file.h"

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
        (struct lines){.binary = binary, .debug_file = has_own ? NULL : debug_file_open(binary)};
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

/* Optimising, gcc marks just the start of a statement, in every copy of it. Otherwise a mark only
 * says that the line has changed, and one pass through a line can meet several. */
static bool marks_statements(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
    const char *level = NULL;
    for (const char *at = producer; at && (at = strstr(at, " -O")) != NULL; at++)
        level = at + 3;
    return level && *level != '0' && strncmp(producer, "GNU ", 4) == 0;
}

static void choose_starts(const row_array *rows, bool has_every_copy, address_array *starts)
{
    ARRAY_EACH (row, *rows) {
        bool is_start = true;
        ARRAY_EACH (other, *rows)
            is_start &= has_every_copy
                            ? other->column >= row->column
                            : other->scope != row->scope || other->address >= row->address;
        ARRAY_EACH (known, *starts)
            is_start &= *known != row->address;
        if (is_start)
            ARRAY_PUSH(*starts, row->address);
    }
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
        choose_starts(&rows, marks_statements(&unit), &search->starts);
        free(rows.items);
    }
}

struct inline_search {
    const char *name;
    Dwarf_Files *files;
    char *text;
    uint32_t count;
};

static void note_copy(struct inline_search *search, Dwarf_Die *copy)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0;
    Dwarf_Word call_line = 0;
    int line = 0;
    dwarf_formudata(dwarf_attr(copy, DW_AT_call_file, &attribute), &file);
    dwarf_formudata(dwarf_attr(copy, DW_AT_call_line, &attribute), &call_line);
    dwarf_decl_line(copy, &line);
    const char *caller = search->files ? dwarf_filesrc(search->files, file, NULL, NULL) : NULL;
    if (!search->text)
        search->text =
            xasprintf("it exists only inlined: it begins at %s:%d and is inlined at",
                      lbasename(dwarf_decl_file(copy) ? dwarf_decl_file(copy) : "?"), line);
    char *call = xasprintf(" %s:%lu", lbasename(caller ? caller : "?"), call_line);
    if (!strstr(strstr(search->text, " inlined at"), call) && search->count++ <= LISTED_CALLS)
        search->text = reconcat(search->text, search->text, search->count > 1 ? "," : "",
                                search->count > LISTED_CALLS ? " and elsewhere" : call, NULL);
    free(call);
}

static void find_copies(struct inline_search *search, Dwarf_Die *parent, int depth)
{
    Dwarf_Die entry;
    if (depth > NESTING_LIMIT || dwarf_child(parent, &entry) != 0)
        return;
    do {
        const int tag = dwarf_tag(&entry);
        const char *name = tag == DW_TAG_inlined_subroutine ? dwarf_diename(&entry) : NULL;
        if (name && strcmp(name, search->name) == 0)
            note_copy(search, &entry);
        else if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram ||
                 tag == DW_TAG_lexical_block || tag == DW_TAG_namespace)
            find_copies(search, &entry, depth + 1);
    } while (search->count <= LISTED_CALLS && dwarf_siblingof(&entry, &entry) == 0);
}

char *lines_describe_inlined(const struct lines *lines, const char *function)
{
    const char *colon = strrchr(function, ':');
    struct inline_search search = {.name = colon ? colon + 1 : function};
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         lines->dwarf && search.count <= LISTED_CALLS &&
         dwarf_get_units(lines->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        if (dwarf_getsrcfiles(&unit, &search.files, NULL) != 0)
            search.files = NULL;
        find_copies(&search, &unit, 0);
    }
    return search.text;
}
