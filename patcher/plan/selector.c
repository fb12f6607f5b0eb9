#include "patcher/plan/selector.h"

#include <fnmatch.h>
#include <libiberty/safe-ctype.h>
#include <string.h>

static char *copy_trimmed(const char *start, const char *end)
{
    while (start < end && ISSPACE(*start))
        start++;
    while (end > start && ISSPACE(end[-1]))
        end--;
    return xstrndup(start, (size_t)(end - start));
}

static bool follows_operator(const char *start, const char *at)
{
    while (at > start && strchr("<>-=", at[-1]))
        at--;
    return at - start >= 8 && strncmp(at - 8, "operator", 8) == 0 &&
           (at - start == 8 || !ISIDNUM(at[-9]));
}

/* Whether a bracket or a comma belongs to the name of a C++ operator. */
static bool is_operator_sign(const char *start, const char *at)
{
    if (*at == '(' || !follows_operator(start, at))
        return false;
    return *at != ',' || (at[-1] == 'r' && strchr("(,@", at[1]));
}

/* The first `wanted` that is outside C++'s brackets, or else the end of the text. */
static const char *find_outside_brackets(const char *text, char wanted)
{
    int depth = 0;
    const char *at = text;
    for (; *at; at++) {
        if (is_operator_sign(text, at))
            continue;
        if (*at == wanted && depth == 0)
            return at;
        depth += (*at == '(' || *at == '<') - (depth > 0 && (*at == ')' || *at == '>'));
    }
    /* An unclosed bracket must not swallow the rest of a list. */
    return depth > 0 ? strchrnul(text, wanted) : at;
}

/* Identifiers are spelled out in mangled names, except for operators and parts of std. */
static char *mangled_key(const char *pattern)
{
    const char *end = pattern + strcspn(pattern, "(<[. ");
    const char *start = end;
    while (start > pattern && ISIDNUM(start[-1]))
        start--;
    if (start == end || *end == ' ' || strncmp(pattern, "std::", 5) == 0 ||
        strstr(pattern, "operator"))
        return NULL;
    return xstrndup(start, (size_t)(end - start));
}

static const char *classify_pattern(struct selector *selector)
{
    const char *pattern = selector->pattern;
    if (!*pattern)
        return "it names no function";
    if (selector->module && !*selector->module)
        return "it has no module after the @";
    if (pattern[0] == '0' && TOLOWER(pattern[1]) == 'x' && !strpbrk(pattern, "*?[")) {
        char *end = NULL;
        selector->kind = PATTERN_ADDRESS;
        selector->address = strtoull(pattern, &end, 16);
        return *end ? "its address is not hexadecimal" : NULL;
    }
    /* In a parameter list, in operator* and in an ABI tag, these characters are part of a name. */
    const char *special = strpbrk(pattern, "*?[");
    const char *parameters = strchr(pattern + 1, '(');
    const bool is_literal = !special || follows_operator(pattern, special) ||
                            (parameters && parameters < special && strchr(special, ')')) ||
                            strncmp(special, "[abi:", 5) == 0;
    selector->kind = is_literal ? PATTERN_NAME : PATTERN_GLOB;
    selector->key = is_literal ? mangled_key(pattern) : NULL;
    return NULL;
}

static void selector_free(struct selector *selector)
{
    free(selector->text);
    free(selector->pattern);
    free(selector->module);
    free(selector->key);
}

static void parse_one(selector_array *selectors, char *text, string_array *problems)
{
    struct selector selector = {.text = text, .removes = text[0] == '!'};
    const char *start = text + selector.removes;
    const char *end = start + strlen(start);
    const char *at = strrchr(start, '@');
    selector.pattern = copy_trimmed(start, at ? at : end);
    selector.module = at ? copy_trimmed(at + 1, end) : NULL;
    const char *problem = classify_pattern(&selector);
    if (!problem && strcmp(text, "none") != 0) {
        ARRAY_PUSH(*selectors, selector);
        return;
    }
    if (problem && *text)
        ARRAY_PUSH(*problems, xasprintf("selector '%s' is ignored: %s", text, problem));
    selector_free(&selector);
}

bool selectors_parse(selector_array *selectors, const char *list, string_array *problems)
{
    bool has_entry = false;
    while (*list) {
        const char *end = find_outside_brackets(list, ',');
        char *text = copy_trimmed(list, end);
        has_entry |= *text != '\0';
        parse_one(selectors, text, problems);
        list = end + (*end != '\0');
    }
    return has_entry;
}

bool selectors_parse_lines(selector_array *selectors, const char *text, string_array *problems)
{
    bool has_entry = false;
    while (*text) {
        const size_t length = strcspn(text, "\r\n");
        char *line = xstrndup(text, length);
        /* Demangled names have # inside braces: {lambda()#1}, {closure#0}. */
        char *comment = strchr(line, '#');
        while (comment && ISDIGIT(comment[1]) &&
               comment[1 + strspn(comment + 1, "0123456789")] == '}')
            comment = strchr(comment + 1, '#');
        if (comment)
            *comment = '\0';
        has_entry |= selectors_parse(selectors, line, problems);
        free(line);
        text += length + (text[length] != '\0');
    }
    return has_entry;
}

void selectors_free(selector_array *selectors)
{
    ARRAY_EACH (selector, *selectors)
        selector_free(selector);
    free(selectors->items);
    *selectors = (selector_array){0};
}

/* libssl, libssl.so and libssl.so.3 all name libssl.so.3. */
static bool names_file(const char *pattern, const char *file)
{
    const size_t length = strlen(pattern);
    return fnmatch(pattern, file, 0) == 0 ||
           (strncmp(pattern, file, length) == 0 && file[length] == '.');
}

bool selector_covers(const struct selector *selector, const struct module *module)
{
    if (!selector->module) {
        if (selector->kind == PATTERN_ADDRESS)
            return module->is_executable;
        return selector->kind == PATTERN_NAME || selector->removes || !module->is_runtime;
    }
    return (module->is_executable && strcmp(selector->module, "exe") == 0) ||
           names_file(selector->module, module->name) ||
           names_file(selector->module, module->other_name);
}

static bool is_clone_suffix(const char *rest)
{
    static const char *const suffixes[] = {".isra.", ".constprop.", ".part.",     ".lto_priv.",
                                           ".llvm.", ".__uniq.",    ".localalias"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (strncmp(rest, suffixes[i], strlen(suffixes[i])) == 0)
            return true;
    return false;
}

/* Compares while skipping the template arguments and ABI tags that the pattern leaves out. */
static bool matches_loosely(const char *pattern, const char *name)
{
    const char *start = name;
    while (*name) {
        if (*name == *pattern) {
            name++;
            pattern++;
        } else if ((*name == '<' && !follows_operator(start, name)) ||
                   strncmp(name, "[abi:", 5) == 0) {
            int depth = 0;
            do
                depth += (*name == '<' || *name == '[') - (*name == '>' || *name == ']');
            while (*++name && depth > 0);
        } else {
            return !*pattern && strncmp(name, " [clone ", 8) == 0;
        }
    }
    return !*pattern;
}

static bool matches_demangled(const struct selector *selector, const char *symbol)
{
    if (selector->key && !strstr(symbol, selector->key))
        return false;
    const bool has_parameters = strchr(selector->pattern + 1, '(') != NULL;
    bool is_match = false;
    for (int with_parameters = 0; with_parameters <= has_parameters && !is_match;
         with_parameters++) {
        char *name = name_demangle(symbol, with_parameters);
        if (selector->kind == PATTERN_GLOB)
            is_match = fnmatch(selector->pattern, name ? name : symbol, 0) == 0;
        else if (name)
            is_match = matches_loosely(selector->pattern, name);
        free(name);
    }
    return is_match;
}

bool selector_matches_symbol(const struct selector *selector, const char *symbol)
{
    const char *pattern = selector->pattern;
    if (name_is_mangled(symbol) && !name_is_mangled(pattern))
        return matches_demangled(selector, symbol);
    if (selector->kind == PATTERN_GLOB)
        return fnmatch(pattern, symbol, 0) == 0;
    const size_t length = strlen(pattern);
    return strncmp(pattern, symbol, length) == 0 &&
           (!symbol[length] || is_clone_suffix(symbol + length));
}
