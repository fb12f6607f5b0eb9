#include "runtime/reports/formats/html/page_data.h"

json_object *page_text(struct short_text text)
{
    return json_text(text.text);
}

json_object *page_time(double ns)
{
    return page_text(units_time(ns));
}

json_object *page_own_text(char *text)
{
    json_object *value = json_text(text);
    free(text);
    return value;
}

struct page_cells page_begin_cells(json_object *row)
{
    const struct page_cells cells = {json_object_new_array(), json_object_new_array()};
    json_put(row, "values", cells.values);
    json_put(row, "texts", cells.texts);
    return cells;
}

void page_add_cell(struct page_cells cells, json_object *value, struct short_text text)
{
    json_object_array_add(cells.values, value);
    json_object_array_add(cells.texts, page_text(text));
}

static void write_rules(FILE *out, const char *key, const struct unit_rule *rule)
{
    struct json_list list = json_begin_list(out, key);
    for (; rule->unit; rule++) {
        json_object *signs = json_object_new_array();
        for (enum mark mark = 0; mark < MARKS; mark++)
            json_object_array_add(signs, json_text(units_rule_sign(rule, mark)));
        json_object *row = json_object_new_object();
        json_put(row, "below", json_object_new_double(rule->below));
        json_put(row, "tenths", json_object_new_double(rule->tenths));
        json_put(row, "decimals", json_object_new_int(rule->decimals));
        json_put(row, "grouped", json_object_new_boolean(rule->is_grouped));
        json_put(row, "unit", json_text(rule->unit));
        json_put(row, "signs", signs);
        json_write_row(&list, row);
    }
    json_end_list(&list);
}

void page_write_units(FILE *out)
{
    write_rules(out, "duration_rules", units_of_times);
    write_rules(out, "share_rules", units_of_shares);
    write_rules(out, "count_rules", units_of_counts);
    json_write_member(out, "not_measured", json_text(units_sign(MARK_NOT_MEASURED)));
}
