#include "runtime/counters/metrics.h"
#include "runtime/counters/perf_stat_reader.h"
#include "tests/counters/counting.h"

#include <math.h>

#define FOUR_WIDE                                                                                  \
    "1000,,r3c\n1600,,uops_retired.retire_slots\n800,,idq_uops_not_delivered.core\n"               \
    "1800,,uops_issued.any\n50,,int_misc.recovery_cycles"
#define ICE_LAKE                                                                                   \
    "1000,,topdown.slots_p\n400,,uops_retired.slots\n200,,idq_uops_not_delivered.core\n"           \
    "350,,topdown.backend_bound_slots"
#define CORRECTED ICE_LAKE "\n30,,int_misc.uop_dropping\n4,,int_misc.clears_count"
#define ZEN                                                                                        \
    "1000,,ls_not_halted_cyc\n2400,,ex_ret_ops\n2880,,de_src_op_disp.all\n"                        \
    "1200,,de_no_dispatch_per_slot.no_ops_from_frontend\n"                                         \
    "1680,,de_no_dispatch_per_slot.backend_stalls\n240,,de_no_dispatch_per_slot.smt_contention"

static const struct {
    enum processor_kind kind;
    const char *counters;
    const char *metric;
    double value;
    const char *reason;
} cases[] = {
    {PROCESSOR_OTHER, "300,,instructions\n200,,cpu-cycles", "ipc", 1.5, ""},
    {PROCESSOR_OTHER, "300,,PAPI_TOT_INS\n200,,PAPI_TOT_CYC", "ipc", 1.5, ""},
    {PROCESSOR_OTHER, "4000000,,instructions\n2.00,msec,task-clock", "mips", 2000, ""},
    {PROCESSOR_OTHER, "1500.00,msec,cpu-clock", "cpu-utilisation", 1.5, ""},
    {PROCESSOR_OTHER, "5,,branch-misses\n200,,branches", "branch-miss-rate", 2.5, ""},
    {PROCESSOR_OTHER, "300,,instructions:u\n200,,cycles", "ipc", NAN, "it needs cycles:u too"},
    {PROCESSOR_OTHER, "300,,instructions,a\n200,,cycles,b", "ipc", NAN, "it needs cycles too"},
    {PROCESSOR_OTHER, "3,,instructions\n<not counted>,,cycles", "ipc", NAN,
     "cycles is <not counted>"},
    {PROCESSOR_OTHER, "3,,instructions\n0,,cycles", "ipc", NAN, "cycles is 0"},
    {PROCESSOR_SKYLAKE, FOUR_WIDE, "retiring", 40, ""},
    {PROCESSOR_SKYLAKE, FOUR_WIDE, "frontend-bound", 20, ""},
    {PROCESSOR_SKYLAKE, FOUR_WIDE, "bad-speculation", 10, ""},
    {PROCESSOR_SKYLAKE, FOUR_WIDE, "backend-bound", 30, ""},
    {PROCESSOR_ICE_LAKE, CORRECTED, "retiring", 40, ""},
    {PROCESSOR_ICE_LAKE, CORRECTED, "frontend-bound", 17, ""},
    {PROCESSOR_ICE_LAKE, CORRECTED, "backend-bound", 37, ""},
    {PROCESSOR_ICE_LAKE, CORRECTED, "bad-speculation", 6, ""},
    {PROCESSOR_ICE_LAKE, ICE_LAKE, "backend-bound", NAN, "it needs int_misc.clears_count too"},
    {PROCESSOR_SAPPHIRE_RAPIDS, CORRECTED, "frontend-bound", 17, ""},
    {PROCESSOR_SAPPHIRE_RAPIDS, CORRECTED, "backend-bound", 35, ""},
    {PROCESSOR_SAPPHIRE_RAPIDS, CORRECTED, "bad-speculation", 8, ""},
    {PROCESSOR_ICE_LAKE_OR_LATER, ICE_LAKE, "bad-speculation", 5, ""},
    {PROCESSOR_ZEN_4, ZEN, "retiring", 40, ""},
    {PROCESSOR_ZEN_4, ZEN, "bad-speculation", 8, ""},
    {PROCESSOR_ZEN_4, ZEN, "smt-contention", 4, ""},
    {PROCESSOR_ZEN_5, ZEN, "frontend-bound", 15, ""},
    {PROCESSOR_ZEN_5, ZEN, "backend-bound", 21, ""},
};

START_TEST(a_metric_has_its_value_or_names_what_is_missing)
{
    struct perf_stat_file file;
    ck_assert_pstr_eq(perf_stat_parse(&file, cases[_i].counters), NULL);
    metric_array metrics = metrics_compute(&file.readings, 1e9, cases[_i].kind);
    uint32_t found = 0;
    ARRAY_EACH (metric, metrics) {
        if (strcmp(metric->name, cases[_i].metric) != 0)
            continue;
        found++;
        ck_assert_str_eq(metric->reason, cases[_i].reason);
        ck_assert_msg(isnan(cases[_i].value) ? isnan(metric->value)
                                             : fabs(metric->value - cases[_i].value) < 1e-9,
                      "%s is %f", metric->name, metric->value);
    }
    ck_assert_uint_eq(found, 1);
    free(metrics.items);
    perf_stat_free(&file);
}

START_TEST(every_reason_has_a_status_a_cause_and_a_remedy)
{
    ck_assert_ptr_nonnull(counter_reason_status((enum counter_reason)_i));
    counting_assert_holds(counter_reason_text((enum counter_reason)_i), "; ");
}

void counter_metrics_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, a_metric_has_its_value_or_names_what_is_missing, cases);
    tcase_add_loop_test(tests, every_reason_has_a_status_a_cause_and_a_remedy, COUNTER_COUNTED + 1,
                        COUNTER_REASON_COUNT);
}
