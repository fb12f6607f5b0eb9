#include "runtime/reports/writing/histogram.h"

#include "runtime/reports/writing/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    DEFAULT_ROWS = 22,
    MOST_ROWS = 100000,
    BAR_WIDTH = 46,
    LABEL_WIDTH = 16,
    LABEL_BYTES = 64,
};

void histogram_clear(struct histogram *histogram)
{
    memset(histogram->counts, 0, histogram->row_count * sizeof *histogram->counts);
    histogram->total = 0;
}

void histogram_free(struct histogram *histogram)
{
    free(histogram->counts);
    free(histogram->starts_ns);
}

static double unit_ns(const struct histogram *histogram)
{
    return histogram->scale.is_in_ns ? 1 : 1000;
}

static uint64_t row_start(const struct histogram *histogram, uint32_t row)
{
    const struct histogram_scale *scale = &histogram->scale;
    if (!row)
        return 0;
    return scale->range ? scale->min + (row - 1) * scale->range : UINT64_C(1) << (row - 1);
}

/* Durations count as whole nanoseconds, and the minimum itself belongs to the first linear row. */
static double row_start_ns(const struct histogram *histogram, uint32_t row)
{
    return (double)row_start(histogram, row) * unit_ns(histogram) +
           (histogram->scale.range && row == 1 ? 0.5 : -0.5);
}

const char *histogram_begin(struct histogram *histogram, struct histogram_scale scale)
{
    if (!scale.range && (scale.min || scale.max))
        return "--min-latency and --max-latency need a --bucket-range above 0";
    scale.min = scale.min ? scale.min : scale.range;
    if (scale.max && scale.max < scale.min + scale.range)
        return "--max-latency must be at least --min-latency plus --bucket-range";
    const uint64_t rows = scale.max ? (scale.max - scale.min) / scale.range + 2 : DEFAULT_ROWS;
    if (rows > MOST_ROWS)
        return "that would be over 100,000 rows: raise --bucket-range, or lower --max-latency";
    *histogram = (struct histogram){.scale = scale,
                                    .row_count = (uint32_t)rows,
                                    .counts = xcalloc(rows, sizeof(uint64_t)),
                                    .starts_ns = xcalloc(rows, sizeof(double))};
    for (uint32_t row = 1; row < rows; row++)
        histogram->starts_ns[row] = row_start_ns(histogram, row);
    return NULL;
}

static uint32_t row_of(const struct histogram *histogram, double ns)
{
    uint32_t row = 0;
    for (uint32_t count = histogram->row_count; count > 1; count -= count / 2)
        row += ns >= histogram->starts_ns[row + count / 2] ? count / 2 : 0;
    return row;
}

void histogram_add(struct histogram *histogram, double ns)
{
    histogram->counts[row_of(histogram, ns)]++;
    histogram->total++;
}

/* Returns how much of it went to other rows than the one that got most. */
static double share_out(struct histogram *histogram, const struct distribution *durations,
                        const struct bin *bin, double *shares)
{
    const double low = fmin(fmax(bin->ns - bin->width / 2, durations->min), durations->max);
    const double high = fmax(fmin(bin->ns + bin->width / 2, durations->max), low);
    const uint32_t first = row_of(histogram, low);
    const uint32_t last = row_of(histogram, high);
    if (histogram->scale.range && last > 0 && first + 1 < histogram->row_count && high > low &&
        bin->width > (double)histogram->scale.range * unit_ns(histogram))
        histogram->too_wide_ns = fmax(histogram->too_wide_ns, bin->width);
    double largest = 0;
    for (uint32_t row = first; row <= last; row++) {
        const double from = row == first ? low : row_start_ns(histogram, row);
        const double to = row == last ? high : row_start_ns(histogram, row + 1);
        const double share = (double)bin->count * (first == last ? 1 : (to - from) / (high - low));
        shares[row] += share;
        largest = fmax(largest, share);
    }
    return (double)bin->count - largest;
}

void histogram_fill(struct histogram *histogram, const struct distribution *durations,
                    uint64_t total)
{
    if (!durations->count || !total)
        return;
    double *shares = xcalloc(histogram->row_count, sizeof *shares);
    const double weight = (double)total / (double)durations->count;
    double doubtful = 0;
    ARRAY_EACH (bin, durations->bins)
        doubtful += share_out(histogram, durations, bin, shares);
    /* Rounding the running sum keeps the total. The shortest and the longest are known exactly. */
    const uint32_t last = row_of(histogram, durations->max);
    double below = 0;
    for (uint32_t row = row_of(histogram, durations->min); row <= last; row++) {
        below += shares[row] * weight;
        const uint64_t sum =
            row == last ? total : (uint64_t)fmin(fmax(round(below), 1), (double)(total - 1));
        histogram->counts[row] = sum - histogram->total;
        histogram->total = sum;
    }
    histogram->doubtful_count = (uint64_t)round(doubtful * weight);
    free(shares);
}

static int write_label(char label[LABEL_BYTES], const struct histogram *histogram, uint32_t row)
{
    static const char *const units[] = {"ns", "us", "ms", " s"};
    const char *const *unit = units + !histogram->scale.is_in_ns;
    const bool is_last = row + 1 == histogram->row_count;
    const uint64_t range = histogram->scale.range;
    const uint64_t start = row_start(histogram, row);
    const uint64_t end = row_start(histogram, row + 1);
    if (range && start >= 1000) {
        const int decimals = range < 10 ? 3 : 2; /* or neighbouring rows would read the same */
        if (is_last)
            return snprintf(label, LABEL_BYTES, "  %4.*f - ...  %s", decimals, (double)start / 1000,
                            unit[1]);
        return snprintf(label, LABEL_BYTES, "  %4.*f - %-4.*f %s", decimals, (double)start / 1000,
                        decimals, (double)end / 1000, unit[1]);
    }
    if (is_last && range)
        return snprintf(label, LABEL_BYTES, "  %4" PRIu64 " -  ... %s", start, unit[0]);
    if (is_last)
        return snprintf(label, LABEL_BYTES, "     1 - ...  %s", unit[2]);
    const int shift = start >= 1024 ? 10 : 0;
    return snprintf(label, LABEL_BYTES, "  %4" PRIu64 " - %4" PRIu64 " %s", start >> shift,
                    end >> shift, unit[shift != 0]);
}

static void write_rows(FILE *out, const struct histogram *histogram, bool hides_empty)
{
    char label[LABEL_BYTES];
    int width = LABEL_WIDTH;
    for (uint32_t row = 0; row < histogram->row_count; row++) {
        const int length = write_label(label, histogram, row);
        width = length > width && (histogram->counts[row] || !hides_empty) ? length : width;
    }
    char bar[BAR_WIDTH];
    memset(bar, '#', sizeof bar);
    fprintf(out, "%-*s | %10s | %-*s |\n", width, "#   DURATION", "COUNT", BAR_WIDTH, "GRAPH");
    for (uint32_t row = 0; row < histogram->row_count; row++) {
        const uint64_t count = histogram->counts[row];
        if (!count && hides_empty)
            continue;
        write_label(label, histogram, row);
        fprintf(out, "%*s | %10" PRIu64 " | %-*.*s |\n", width, label, count, BAR_WIDTH,
                (int)(BAR_WIDTH * count / histogram->total), bar);
    }
}

static void write_time(FILE *out, const struct histogram *histogram, const char *label, double ns)
{
    fprintf(out, "%12s: %20.0f\n", label, floor(round(ns) / unit_ns(histogram)));
}

void histogram_write(FILE *out, const struct histogram *histogram,
                     const struct distribution *durations, bool hides_empty)
{
    static const struct {
        const char *label;
        double percent;
    } percentiles[] = {{"p50", 50}, {"p90", 90}, {"p95", 95}, {"p99", 99}, {"p99.9", 99.9}};
    if (!histogram->total) {
        fputs("No data found\n", out);
        return;
    }
    write_rows(out, histogram, hides_empty);
    const char *unit = histogram->scale.is_in_ns ? "nsec" : "usec";
    const double mean = distribution_mean(durations);
    fprintf(out, "\n# statistics  (in %s)\n", unit);
    write_time(out, histogram, "total time", mean * (double)histogram->total);
    write_time(out, histogram, "avg time", mean);
    write_time(out, histogram, "max time", durations->max);
    write_time(out, histogram, "min time", durations->min);
    fprintf(out, "%12s: %20" PRIu64 "\n\n# percentiles  (in %s)\n", "count", histogram->total,
            unit);
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        fprintf(out, "%12s: %20.*f\n", percentiles[i].label, histogram->scale.is_in_ns ? 0 : 2,
                distribution_percentile(durations, percentiles[i].percent) / unit_ns(histogram));
    if (histogram->too_wide_ns > 0)
        fprintf(out,
                "\n# The buckets are finer than what was recorded (bins of up to %s), so their\n"
                "# counts are estimates. Record with PROBE_TRACE=all for exact ones.\n",
                units_time(histogram->too_wide_ns).text);
    else if (histogram->doubtful_count * 100 > histogram->total)
        fprintf(out,
                "\n# About %s lay within 1.6%% of an edge, and may belong to the row beside.\n",
                units_count(histogram->doubtful_count).text);
}
