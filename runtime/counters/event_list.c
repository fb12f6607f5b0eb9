#include "runtime/counters/event_list.h"

#include "runtime/support/text_file.h"

#include <expat.h>
#include <inttypes.h>
#include <libiberty/safe-ctype.h>
#include <string.h>

struct parse {
    XML_Parser parser;
    struct event_list *list;
    bool is_profile;
    uint32_t depth;
    byte_array name;
    char *problem;
};

static const struct {
    const char *name;
    enum counter_modes modes;
} domains[] = {{"user", COUNTER_USER}, {"kernel", COUNTER_KERNEL}, {"all", COUNTER_BOTH_MODES}};

static uint64_t current_line(XML_Parser parser)
{
#if XML_MAJOR_VERSION * 100 + XML_MINOR_VERSION >= 209
    return XML_GetCurrentLineNumber64(parser);
#else
    return XML_GetCurrentLineNumber(parser);
#endif
}

static void fail(struct parse *parse, const char *problem, const char *detail)
{
    if (!parse->problem)
        parse->problem =
            xasprintf("line %" PRIu64 ": %s%s", current_line(parse->parser), problem, detail);
    XML_StopParser(parse->parser, XML_FALSE);
}

static const char *attribute(const char **attributes, const char *name, const char *otherwise)
{
    for (; *attributes; attributes += 2)
        if (strcasecmp(*attributes, name) == 0)
            return attributes[1];
    return otherwise;
}

static void start_root(struct parse *parse, const char *element, const char **attributes)
{
    if (!parse->is_profile && strcasecmp(element, "ps_hwpc_eventlist") != 0)
        fail(parse, "an event list starts with ps_hwpc_eventlist, not ", element);
    if (parse->is_profile && strcasecmp(element, "ps_hwpc_profile") != 0)
        fail(parse, "a profile configuration starts with ps_hwpc_profile, not ", element);
    const char *kind = attribute(attributes, "class", "");
    parse->list->has_timer = strcasestr(kind, "itimer") || strcasestr(kind, "profil");
    char *copy = xstrdup(attribute(attributes, "domain", "user"));
    const char *domain = text_trim(copy);
    for (size_t i = 0; i < COUNT_OF(domains); i++)
        if (strcasecmp(domain, domains[i].name) == 0)
            parse->list->modes = (uint8_t)domains[i].modes;
    if (!parse->list->modes)
        fail(parse, "the domain must be user, kernel or all, not ", domain);
    free(copy);
}

/* A preset is named by an attribute, and a native event by the element's text. */
static void add_text(void *context, const char *text, int length)
{
    struct parse *parse = context;
    bytes_append(&parse->name, text, (size_t)length, 1);
}

static void take_threshold(struct parse *parse, const char *value)
{
    if (!value || !parse->is_profile)
        return;
    char *copy = xstrdup(value);
    char *end = text_trim(copy);
    parse->list->threshold = ISDIGIT(*end) ? strtoull(end, &end, 10) : 0;
    if (*end || !parse->list->threshold || parse->list->threshold > INT64_MAX)
        fail(parse, "the threshold must be a whole number above 0, not ", value);
    free(copy);
}

static void start_element(void *context, const char *element, const char **attributes)
{
    struct parse *parse = context;
    if (parse->depth++ == 0) {
        start_root(parse, element, attributes);
    } else if (parse->depth > 2 || strcasecmp(element, "ps_hwpc_event") != 0) {
        fail(parse, "an event list holds only ps_hwpc_event elements, not ", element);
    } else {
        const char *name = attribute(attributes, "name", "");
        parse->name.count = 0;
        bytes_append(&parse->name, name, strlen(name) + (*name != '\0'), 1);
        take_threshold(parse, attribute(attributes, "threshold", NULL));
    }
}

static void end_element(void *context, const char *element)
{
    struct parse *parse = context;
    if (--parse->depth != 1 || parse->problem)
        return;
    bytes_append(&parse->name, NULL, 1, 1);
    const char *name = text_trim((char *)parse->name.items);
    if (*name)
        ARRAY_PUSH(parse->list->names, xstrdup(name));
    else
        fail(parse, "there is no name in this ", element);
}

/* Expat loads nothing by itself. Refusing the reference keeps a name from silently going missing.
 */
static int refuse_external_entity(XML_Parser parser, const char *context, const char *base,
                                  const char *system_id, const char *public_id)
{
    (void)context, (void)base, (void)public_id;
    fail(XML_GetUserData(parser), "external entities are not read: ", system_id);
    return XML_STATUS_ERROR;
}

static char *parse_document(struct event_list *list, const char *xml, bool is_profile)
{
    *list = (struct event_list){0};
    struct parse parse = {
        .parser = XML_ParserCreate("UTF-8"), .list = list, .is_profile = is_profile};
    if (!parse.parser)
        xmalloc_failed(0);
    XML_SetUserData(parse.parser, &parse);
    XML_SetElementHandler(parse.parser, start_element, end_element);
    XML_SetCharacterDataHandler(parse.parser, add_text);
    XML_SetExternalEntityRefHandler(parse.parser, refuse_external_entity);
    if (XML_Parse(parse.parser, xml, (int)strlen(xml), XML_TRUE) != XML_STATUS_OK)
        fail(&parse, "", XML_ErrorString(XML_GetErrorCode(parse.parser)));
    XML_ParserFree(parse.parser);
    free(parse.name.items);
    return parse.problem;
}

char *event_list_parse(struct event_list *list, const char *xml)
{
    return parse_document(list, xml, false);
}

char *event_list_parse_profile(struct event_list *list, const char *xml)
{
    return parse_document(list, xml, true);
}
