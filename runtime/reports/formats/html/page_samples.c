/* The page's tables of sampled functions and lines. */
#include "runtime/reports/formats/html/page_data.h"
#include "runtime/reports/views/samples.h"

/* The cells are the share, the events, the samples, and the kernel's share of those. */
static json_object *row_of(const struct profile_sampling *sampling, struct sample_counts counts,
                           char *name, char *remark)
{
    const double events = (double)counts.events;
    const double in_kernel = samples_kernel_percent(sampling, counts);
    json_object *row = json_object_new_object();
    json_put(row, "name", page_own_text(name));
    json_put(row, "remark", page_own_text(remark));
    const struct page_cells cells = page_begin_cells(row);
    page_add_cell(cells, json_object_new_uint64(counts.events),
                  units_share(events, (double)sampling->all.events));
    page_add_cell(cells, json_object_new_uint64(counts.events),
                  samples_events_text(sampling, events));
    page_add_cell(cells, json_object_new_uint64(counts.samples), units_count(counts.samples));
    page_add_cell(cells, json_tenths(in_kernel), units_percent(in_kernel));
    return row;
}

void page_write_samples(FILE *out, const struct profile *profile)
{
    const struct profile_sampling *sampling = profile->sampling;
    if (!sampling)
        return;
    json_write_member(out, "sampled_events",
                      page_text(samples_events_text(sampling, (double)sampling->all.events)));
    struct json_list list = json_begin_list(out, "sampled_functions");
    ARRAY_EACH (function, profile->called)
        json_write_row(&list, row_of(sampling, (*function)->sampled, xstrdup((*function)->name),
                                     samples_module_detail(*function)));
    json_end_list(&list);
    list = json_begin_list(out, "sampled_lines");
    ARRAY_EACH (line, sampling->lines)
        if ((*line)->places.items->file)
            json_write_row(&list, row_of(sampling, (*line)->counts, samples_line_name(*line),
                                         samples_line_detail(*line)));
    json_end_list(&list);
}
