#include "preload/cli/parts/list_points.h"

#include "patcher/elf/markers.h"
#include "patcher/plan/points.h"
#include "runtime/reports/writing/json_output.h"
#include "runtime/support/messages.h"
#include "runtime/support/names.h"
#include "runtime/support/text_file.h"

#include <inttypes.h>

struct outcome {
    char *name;
    char *reason; /* NULL if it can be placed */
    const struct point_site *first;
    uint32_t site_count;
    int64_t arguments; /* -1 unless it is a marker */
};

void list_points_add(struct plan *plan, const char *points)
{
    char *copy = xstrdup(points);
    for (char *rest = copy; rest;)
        message_fail_if(transactions_parse_point(&plan->points, text_trim(strsep(&rest, ";"))));
    free(copy);
}

void list_points_add_transactions(struct plan *plan, const char *definitions)
{
    string_array problems = {0};
    transactions_parse(&plan->points, definitions, &problems);
    message_fail_if(problems.count ? problems.items[0] : NULL);
}

static char *name_of(const struct marker *marker)
{
    return concat("sdt:", marker->provider, ":", marker->name, NULL);
}

static marker_array markers_of(const struct plan *plan)
{
    marker_array markers = {0};
    markers_read(&plan->modules.items->binary, &markers);
    return markers;
}

void list_points_add_markers(struct plan *plan)
{
    marker_array markers = markers_of(plan);
    ARRAY_EACH (marker, markers) {
        char *name = name_of(marker);
        bool is_new = true;
        ARRAY_EACH (point, plan->points)
            is_new &= strcmp(point->label, name) != 0;
        if (is_new)
            free(transactions_parse_point(&plan->points, name));
        free(name);
    }
    free(markers.items);
}

static int64_t argument_count(const marker_array *markers, const struct point *point)
{
    int64_t count = -1;
    for (uint32_t i = 0; point->kind == POINT_MARKER && count < 0 && i < markers->count; i++) {
        char *name = name_of(&markers->items[i]);
        if (strcmp(name + strlen("sdt:"), point->selector.pattern) == 0)
            count = marker_argument_count(&markers->items[i]);
        free(name);
    }
    return count;
}

static void each_outcome(const struct plan *plan, void *context,
                         void (*write)(void *, const struct outcome *, uint64_t address))
{
    const struct module *module = plan->modules.items;
    marker_array markers = markers_of(plan);
    ARRAY_EACH (point, plan->points) {
        struct outcome outcome = {.name = name_printable(point->label),
                                  .reason =
                                      point->site_count ? NULL : name_printable(point->problem),
                                  .site_count = point->site_count,
                                  .arguments = argument_count(&markers, point)};
        ARRAY_EACH (site, module->point_sites)
            outcome.first = !outcome.first && site->point == point ? site : outcome.first;
        write(context, &outcome,
              outcome.first ? module->binary.origin + outcome.first->address : 0);
        free(outcome.name);
        free(outcome.reason);
    }
    free(markers.items);
}

static void write_line(void *out, const struct outcome *outcome, uint64_t address)
{
    if (outcome->reason) {
        fprintf(out, "%10s  %-7s  %s: %s\n", "-", "refused", outcome->name, outcome->reason);
        return;
    }
    fprintf(out, "%#10" PRIx64 "  %-7s  %s", address, outcome->arguments < 0 ? "point" : "marker",
            outcome->name);
    if (outcome->arguments >= 0)
        fprintf(out, ", %" PRId64 " argument%s", outcome->arguments,
                outcome->arguments == 1 ? "" : "s");
    if (outcome->site_count > 1)
        fprintf(out, ", in %" PRIu32 " places", outcome->site_count);
    fputc('\n', out);
}

void list_points_write_text(FILE *out, const struct plan *plan)
{
    each_outcome(plan, out, write_line);
}

static void write_row(void *list, const struct outcome *outcome, uint64_t address)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    const struct field fields[] = {{"name", FIELD_TEXT, .text = outcome->name},
                                   {"placed", FIELD_FLAG, .count = !outcome->reason},
                                   {"reason", FIELD_TEXT, .text = outcome->reason},
                                   {"address", FIELD_TEXT, .text = outcome->first ? text : NULL},
                                   {"sites", FIELD_COUNT, .count = outcome->site_count},
                                   field_if_known("arguments", outcome->arguments)};
    json_object *row = json_object_new_object();
    json_put_fields(row, fields, COUNT_OF(fields));
    json_write_row(list, row);
}

void list_points_write_json(FILE *out, const struct plan *plan)
{
    struct json_list list = json_begin_list(out, "points");
    each_outcome(plan, &list, write_row);
    json_end_list(&list);
}
