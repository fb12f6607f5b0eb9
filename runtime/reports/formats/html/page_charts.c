/* The histogram and the percentile curve of some durations. A curve runs along one list of
 * percentiles: p0 to p89, p90 to p98.9, p99 to p99.89 and so on. A place is an index into it. */
#include "runtime/reports/formats/html/page_data.h"

#include <math.h>

enum {
    /* The rows after these, unless they are named, get coarser charts, to bound the file. */
    DETAILED_ROWS = 2000,
    PLACES_IN_A_NINE = 90,
    LAST_PLACE = 10 * PLACES_IN_A_NINE,
};

static const double coarse_ratio = 1.09;

static double percent_at(uint32_t place)
{
    double scale = 1;
    for (; place >= PLACES_IN_A_NINE; place -= PLACES_IN_A_NINE)
        scale *= 10;
    return (100 * scale - 100 + place) / scale;
}

void page_write_percentiles(FILE *out)
{
    json_object *all = json_object_new_array();
    for (uint32_t place = 0; place <= LAST_PLACE; place++) {
        struct short_text text;
        snprintf(text.text, sizeof text.text, "%.15g", percent_at(place));
        json_object_array_add(all, json_object_new_double_s(percent_at(place), text.text));
    }
    json_write_member(out, "percentiles", all);
}

/* Ascending durations, each followed by its count. */
static json_object *bins_of(const struct distribution *durations, double ratio)
{
    json_object *row = json_object_new_array();
    const struct bin *bins = durations->bins.items;
    for (uint32_t i = 0; i < durations->bins.count;) {
        const double limit = bins[i].ns * ratio;
        double sum = 0;
        uint64_t count = 0;
        do {
            sum += bins[i].ns * (double)bins[i].count;
            count += bins[i].count;
        } while (++i < durations->bins.count && bins[i].ns < limit);
        json_object_array_add(row, json_tenths(sum / (double)count));
        json_object_array_add(row, json_object_new_uint64(count));
    }
    return row;
}

/* As the text report shows it, so that the page cannot round it another way. */
static double time_at(struct series durations, uint32_t place)
{
    return units_round_time(series_percentile(durations, percent_at(place)).value);
}

/* The first place from `low` to `high` whose time is at least `ns`, or else `high`. */
static uint32_t place_of(struct series durations, double ns, uint32_t low, uint32_t high)
{
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (time_at(durations, middle) >= ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* At least p90, and far enough for the slowest call to have some room. */
static uint32_t last_place(uint64_t count)
{
    const double room = 1.4;
    uint32_t place = PLACES_IN_A_NINE;
    while (place < LAST_PLACE && (100 - percent_at(place)) * (double)count * room > 100)
        place++;
    return place;
}

/* Places, each followed by the time from there on. */
static json_object *curve_of(struct series durations, uint32_t last, double ratio)
{
    json_object *steps = json_object_new_array();
    const double longest = time_at(durations, last);
    for (uint32_t place = 0;;) {
        const double ns = time_at(durations, place);
        json_object_array_add(steps, json_object_new_uint64(place));
        json_object_array_add(steps, json_number(ns));
        if (!(ns < longest) || place == last)
            return steps;
        place =
            place_of(durations, fmin(nextafter(ns * ratio, INFINITY), longest), place + 1, last);
    }
}

/* Charts are most of the file. */
static json_object *without_spaces(json_object *value)
{
    json_object_set_serializer(
        value, json_object_userdata_to_json_string,
        xstrdup(json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN)),
        json_object_free_userdata);
    return value;
}

void page_put_durations(json_object *row, struct series durations, uint32_t index, bool is_named)
{
    if (!durations.distribution->count)
        return;
    const bool is_coarse = index >= DETAILED_ROWS && !is_named;
    const double ratio = is_coarse ? coarse_ratio : 1;
    const uint32_t last = last_place(durations.distribution->count);
    json_object *chart = json_object_new_object();
    json_put(chart, "bins", bins_of(durations.distribution, ratio));
    json_put(chart, "curve", curve_of(durations, last, ratio));
    json_put(chart, "last", json_object_new_uint64(last));
    if (durations.mark != MARK_MEASURED) {
        json_put(chart, "time_mark", json_object_new_uint64(durations.mark));
        json_put(chart, "count_mark", json_object_new_uint64(series_portion(durations, 0).mark));
    }
    if (is_coarse)
        json_put(chart, "coarse", json_object_new_boolean(true));
    json_put(row, "chart", without_spaces(chart));
    json_put(row, "deviation", page_text(units_marked_time(series_deviation(durations))));
}
