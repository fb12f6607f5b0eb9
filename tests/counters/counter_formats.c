/* Reading and writing the files of perf stat, and writing PerfSuite's. */
#include "runtime/counters/perf_stat_reader.h"
#include "runtime/reports/formats/hwpc_report.h"
#include "runtime/reports/writing/perf_stat_writer.h"
#include "tests/counters/counting.h"

#include <expat.h>
#include <math.h>

#define OBJECT(keys, value)                                                                        \
    "{" keys "\"counter-value\" : \"" value "\", \"unit\" : \"\", \"event\" : \"cs\", "            \
    "\"event-runtime\" : 900, \"pcnt-running\" : 100.00}\n"

/* Readings are written as NAME[@CGROUP]=VALUE[UNIT][~], where ~ is for a scaled one. */
static const struct {
    const char *text;
    const char *readings;
} layouts[] = {
    {"7,cs", "cs=7"},
    {"7,cs,web\n2.5,task-clock,web", "cs@web=7 task-clock@web=2500000ns"},
    {"7,,cs\n2.50,msec,task-clock", "cs=7 task-clock=2500000ns"},
    {"7,,cs,web", "cs@web=7"},
    {"7,,cs,900,100.00", "cs=7"},
    {"7,,cs,web,900,100.00", "cs@web=7"},
    {"7,,cs,900,100.00,1.5,K/sec", "cs=7"},
    {"7,,cs,web,900,100.00,1.5,K/sec", "cs@web=7"},
    {"7,,cs,12,50,100.00,,", "cs@12=7"},
    {"7,,cs,,900,100.00,,", "cs=7"},
    {"7,,cs,1.25%,900,100.00,,", "cs=7"},
    {"7,,cs,/,1.25%,900,50.00,,", "cs@/=7~"},
    {"7E+09,,cs,9.0E+05,100.0,,", "cs=7000000000"},
    {"7,,cs,900,100,1.5,K/sec", "cs=7"},
    {"2500000,,task-clock,2500000,100.00,,", "task-clock=2500000ns"},
    {"2.500000,,task-clock,2500000,100.00,,", "task-clock=2500000ns"},
    {"3.00,Joules,power/energy-pkg/,900,100.00,,", "power/energy-pkg/=3Joules"},
    {"7,,cpu/event=0x3c,umask=0/u,/a,900,100.00,,", "cpu/event=0x3c,umask=0/u@/a=7"},
    {"1000,,cpu_core/cycles/,750,75.00,,\n2000,,cpu_atom/cycles/,250,25.00,,", "cycles=1250"},
    {"1000,,cpu_core/cycles/u,300,30.00,,\n2000,,cpu_atom/cycles/u,100,10.00,,", "cycles:u=1250~"},
    {"900,,cpu_atom/cycles:k/,333,33.33,,\n5,,cpu_atom/branches/,333,33.33,,\n"
     "900,,cpu_core/cycles:k/,333,33.33,,\n900,,cpu_lowpower/cycles:k/,333,33.33,,",
     "cycles:k=900 branches=5~"},
    {"1000,,cpu_core/cycles/,800,100.00,,\n2000,,cpu_atom/cycles/,800,100.00,,", "cycles=3000"},
    {"1000,,cpu_core/cycles/,800,50.00,,\n2000,,cpu_atom/cycles/,400,50.00,,", "cycles=3000~"},
    {"<not counted>,,cpu_atom/cycles/,0,0.00,,\n7,,cpu_core/cycles/,9,100.00,,", "cycles=7"},
    {"  1.000000001,8,,cpu_core/cycles/,5,50.00,,\n  1.000000001,4,,cpu_atom/cycles/,5,50.00,,\n"
     "  2.000000002,1,,cpu_core/cycles/,10,100.00,,\n"
     "  2.000000002,<not counted>,,cpu_atom/cycles/,0,0.00,,",
     "cycles=7"},
    {"CPU0,7,,cpu_core/cycles/,9,100.00,,\nCPU1,1,,cpu_atom/cycles/,9,100.00,,", "cycles=8"},
    {"7,,cpu_core/r1a/,5,50.00,,\n1,,cpu_atom/r1a/,5,50.00,,", "cpu_core/r1a/=7~ cpu_atom/r1a/=1~"},
    {"7,,cpu/cycles/\n1,,branches:uppp\n2,,instructions:G",
     "cycles=7 branches:u=1 instructions:G=2"},
    {"<not supported>,,cycles,0,100.00,,", "cycles=<not supported>"},
    {"7,,cs,900,100.00,,\n8,,cs,900,100.00,,", "cs=7 cs=8"},
    {"7,,cs,900,100.00,1.0,a\n,,,,,0.50,b\n8,,faults,900,100.00,1.0,a,,", "cs=7 faults=8"},
    {"  1.000000001,7,,cs,9,100.00,,\n  1.000000001,,,,,,0.50,b\n"
     "  2.000000002,<not counted>,,cs,0,100.00,,\n  3.000000003,1,,cs,9,100.00,,",
     "cs=8"},
    {"  1.000000001,7,,cs,9,100.00,,\n  summary,7,,cs,9,100.00,,", "cs=7"},
    {"  1.000000001,7,,cs,9,100.00,,\n7,,cs,9,100.00,,", "cs=7"},
    {"CPU0,7,,cs,9,100.00,,\nCPU0,,,,,,0.5,b\nCPU1,1,,cs,9,100.00,,", "cs=8"},
    {"S0-D0-C0,2,7,,cs,9,100.00,,\nS0-D0-C1,2,1,,cs,9,100.00,,", "cs=8"},
    {"a, b-41,7,,cs,9,100.00,,\nS1-42,1,,cs,9,100.00,,", "cs=8"},
    {"  1.000000001,S0,2,2,50,msec,cpu-clock,1,25%,900,100,00,1,CPUs utilized",
     "cpu-clock=2500000ns"},
    {"2,50;msec;task-clock;900;100,00;0,5;CPUs utilized", "task-clock=2500000ns"},
    {"sep=,\r\n7,,cs,900,100.00,,", "cs=7"},
    {"\"sep=;\"\n7;;cs;900;100,00;;", "cs=7"},
    {"7\t\tcs\t900\t100.00\t\t", "cs=7"},
    {"7::cs:u:900:100.00::", "cs:u=7"},
    {"7||||cs||900||100.00||||", "cs=7"},
    {"<not counted>  cs 0 100.00  \n2.50 msec task-clock 9 100.00 0.5 CPUs utilized",
     "cs=<not counted> task-clock=2500000ns"},
    {"# started on a day\r\n\r\n \"7\" , , cs ,900, 100.00 ,,\r\n,,,,,,\r\n", "cs=7"},
    {"# started on a day\n\n" OBJECT("", "7.000000") "{\"metric-value\" : \"1\"}", "cs=7"},
    {OBJECT("\"cpu\" : \"0\", ", "7") OBJECT("\"cpu\" : \"1\", ", "1"), "cs=8"},
    {OBJECT("\"variance\" : 1,25, \"cgroup\" : \"a\", ", "7,000000"), "cs@a=7"},
    {"[\n" OBJECT("\n", "<not counted>") "]", "cs=<not counted>"},
};

static void assert_readings(const char *text, const char *expected)
{
    struct perf_stat_file file;
    char found[512] = "";
    ck_assert_pstr_eq(perf_stat_parse(&file, text), NULL);
    FILE *out = fmemopen(found, sizeof found, "w");
    ARRAY_EACH (reading, file.readings) {
        fprintf(out, " %s%s%s=", reading->name, reading->cgroup ? "@" : "",
                reading->cgroup ? reading->cgroup : "");
        if (reading->reason)
            fputs(counter_reason_status(reading->reason), out);
        else
            fprintf(out, "%.0f%s%s", reading->value, reading->unit, reading->is_scaled ? "~" : "");
    }
    fclose(out);
    ck_assert_str_eq(found + 1, expected);
    perf_stat_free(&file);
}

START_TEST(a_layout_is_known_by_its_content)
{
    assert_readings(layouts[_i].text, layouts[_i].readings);
}

static const struct {
    const char *text;
    const char *problem;
} mistakes[] = {
    {"# only a comment\n", "no counters"},
    {"7,,cs\n\n7,alpha,beta", "line 3: it is ambiguous: alpha and beta"},
    {"7,,cs,9000", "line 1: it is ambiguous: 9000"},
    {"7,,cs\n1,234,,faults", "line 2: it is ambiguous: 1,234"},
    {"1.234;;faults", "line 1: it is ambiguous: 1.234"},
    {"7,,cs\nhello, world", "line 2: \"hello\" is not"},
    {"7,,cs\n,,faults,900,100.00,,", "line 2"},
    {"2.50,days,task-clock", "line 1: \"days\" is not a unit of time"},
    {"7;;cs;1 900;100,00;0,54;K/sec", "line 1: after cs, \"1 900;100,00;0,54;K/sec\" is not"},
    {"7,,cs,900,250.00,,", "line 1: after cs, \"900,250.00\" is not"},
    {"0.90,msec,task-clock,N/A,100.00,,", "after task-clock, \"N/A,100.00\" is not"},
    {"N/A,msec,task-clock,900,100.00,,", "line 1: \"N/A\" is not a counter's value"},
    {",msec,task-clock,900,100.00,,", "line 1: \"\" is not a counter's value"},
    {"S0,2,NaN,msec,task-clock,900,100.00,,", "line 1: \"NaN\" is not a counter's value"},
    {"sh-12,1 234,,cs,900,100.00,,", "line 1: \"1 234\" is not a counter's value"},
    {"-5,,cs,900,100.00,,", "line 1: \"-5\" is not a counter's value"},
    {"€€€€€€€€€€€€€€,,cs", "line 1: \"€€€€€€€€€€€€€\" is not"},
    {"# started on a day\n7,,cs\n# started on another\n8,,cs", "line 3: a second run"},
    {"\n Performance counter stats for 'true':\n", "line 2: this is the table"},
    {OBJECT("", "7") "{\"event\" : \"cs\"", "line 2: the JSON is cut short"},
    {OBJECT("", "many"), "line 1: \"many\" is not"},
    {"{\"format\" : 1}", "no \"counter-value\""},
};

START_TEST(a_file_that_cannot_be_read_gets_the_line_and_the_cause)
{
    struct perf_stat_file file;
    char *problem = perf_stat_parse(&file, mistakes[_i].text);
    counting_assert_holds(problem, mistakes[_i].problem);
    free(problem);
    perf_stat_free(&file);
}

static reading_array make_readings(struct counter_list *list)
{
    static const struct counter_value values[] = {
        {2500000, 2500000, 2500000, .source = COUNTER_SOURCE_CPU_CLOCK},
        {3000000, 2000, 1000, .source = COUNTER_SOURCE_RDPMC},
        {4000000, 2000, 2000, .source = COUNTER_SOURCE_RDPMC},
        {.reason = COUNTER_NO_PMU},
    };
    reading_array readings = {0};
    *list = counting_list("task-clock,PAPI_TOT_INS,cycles,branches", PROCESSOR_OTHER);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        ARRAY_PUSH(readings, counter_reading_make(&list->specs[i], &values[i], 0));
    return readings;
}

static const struct {
    const char *cgroup;
    const char *text;
} written[] = {
    {NULL, "2.50,msec,task-clock,2500000,100.00,0.500,CPUs utilized\n"
           "6000000,,PAPI_TOT_INS,1000,50.00,1.500,insn per cycle\n"
           ",,,,,2400.000,MIPS\n"
           "4000000,,cycles,2000,100.00,1.600,GHz\n"
           "<not supported>,,branches,0,100.00,,\n"},
    {"web", "2.50,msec,task-clock,web,2500000,100.00,0.500,CPUs utilized\n"
            "6000000,,PAPI_TOT_INS,web,1000,50.00,1.500,insn per cycle\n"
            "4000000,,cycles,web,2000,100.00,1.600,GHz\n"
            "<not supported>,,branches,web,0,100.00,,\n"},
};

START_TEST(csv_has_perfs_layout)
{
    struct counter_list list;
    char text[1024] = "";
    reading_array readings = make_readings(&list);
    metric_array metrics = metrics_compute(&readings, 5e6, PROCESSOR_OTHER);
    FILE *out = fmemopen(text, sizeof text, "w");
    perf_stat_write_csv(out, &readings, &metrics, ",", written[_i].cgroup);
    fclose(out);
    ck_assert_str_eq(text, written[_i].text);
    free(metrics.items);
    free(readings.items);
}

START_TEST(xml_is_well_formed_and_has_no_number_for_a_missing_counter)
{
    struct counter_list list;
    char text[8192] = "";
    const struct machine machine = machine_describe();
    struct processor processor = processor_identify();
    processor_find_caches(&processor);
    reading_array readings = make_readings(&list);
    FILE *out = fmemopen(text, sizeof text, "w");
    hwpc_report_write(out,
                      &(struct hwpc_facts){.machine = &machine,
                                           .processor = &processor,
                                           .command = "a<b>&\"\x01\xff\xef\xbf\xbf",
                                           .wall_seconds = 1.5,
                                           .user_seconds = NAN},
                      &readings);
    fclose(out);
    XML_Parser parser = XML_ParserCreate(NULL);
    ck_assert_int_eq(XML_Parse(parser, text, (int)strlen(text), XML_TRUE), XML_STATUS_OK);
    XML_ParserFree(parser);
    counting_assert_holds(text, "<wallclock units=\"seconds\">1.500000</wallclock>");
    counting_assert_holds(text, "multiplexed=\"yes\"");
    counting_assert_holds(text, "<hwpcevent name=\"PAPI_TOT_INS\" type=\"preset\" derived=\"no\"");
    counting_assert_holds(text, ">6000000</hwpcevent>");
    counting_assert_holds(text, "<hwpcmissingevent name=\"branches\"");
    ck_assert_ptr_null(strstr(text, "cputime"));
    free(readings.items);
}

void counter_formats_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, a_layout_is_known_by_its_content, layouts);
    ADD_TABLE_TEST(tests, a_file_that_cannot_be_read_gets_the_line_and_the_cause, mistakes);
    ADD_TABLE_TEST(tests, csv_has_perfs_layout, written);
    tcase_add_test(tests, xml_is_well_formed_and_has_no_number_for_a_missing_counter);
}
