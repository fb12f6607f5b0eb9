#include "runtime/counters/known_events.h"
#include "runtime/counters/model_events.h"
#include "tests/counters/counting.h"

#include <stdio.h>
#include <sys/mman.h>

#define LIST(attributes, events)                                                                   \
    "<?xml version=\"1.0\" encoding=\"UTF-8\" ?>\r\n<ps_hwpc_eventlist class=\"PAPI\"" attributes  \
    ">\r\n" events "</ps_hwpc_eventlist>\r\n"

static char *as_file(const char *text)
{
    const int file = memfd_create("list", 0);
    dprintf(file, "%s", text);
    return xasprintf("@/proc/self/fd/%d", file);
}

static const struct {
    const char *name;
    enum processor_kind kind;
    struct counter_spec spec;
} names[] = {
    {"Faults", PROCESSOR_OTHER, {.type = PERF_TYPE_SOFTWARE, .config = 2, .modes = 3}},
    {"CYCLES:U", PROCESSOR_OTHER, {.type = PERF_TYPE_HARDWARE, .modes = COUNTER_USER}},
    {"ref-cycles:k", PROCESSOR_OTHER, {.config = 9, .modes = COUNTER_KERNEL}},
    {"llc-store-misses:uk", PROCESSOR_OTHER, {.type = 3, .config = 0x10102, .modes = 3}},
    {"r1000001A0:u", PROCESSOR_OTHER, {.type = PERF_TYPE_RAW, .config = 0x1000001a0, .modes = 1}},
    {"papi_br_msp", PROCESSOR_ZEN_4, {.config = 5, .modes = 3}},
    {"PAPI_BR_MSP", PROCESSOR_SKYLAKE, {.config = 5, .modes = 3, .is_approximate = 1}},
    {"PAPI_L2_TCM", PROCESSOR_SKYLAKE, {.config = 2, .modes = 3, .is_approximate = 1}},
    {"PAPI_L2_TCM", PROCESSOR_ZEN_5, {.config = 3, .modes = 3, .is_approximate = 1}},
    {"PAPI_L3_TCM", PROCESSOR_ZEN_5, {.modes = 3, .refusal = COUNTER_NO_EQUIVALENT}},
    {"topdown", PROCESSOR_OTHER, {.modes = 3, .refusal = COUNTER_NO_EQUIVALENT}},
    {"inst_retired:any_p:u", PROCESSOR_SKYLAKE, {.type = 4, .config = 0xc0, .modes = 1}},
};

START_TEST(a_name_gives_its_event_and_is_kept)
{
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    const struct counter_list list = counting_list(names[_i].name, names[_i].kind);
    struct counter_spec expected = names[_i].spec;
    snprintf(expected.name, sizeof expected.name, "%s", names[_i].name);
    ck_assert_uint_eq(list.count, 1);
    ck_assert_mem_eq(&list.specs[0], &expected, sizeof expected);
}

static const struct {
    const char *model;
    enum processor_kind kind;
} models[] = {{"hsw", PROCESSOR_SANDY_BRIDGE},
              {"skl", PROCESSOR_SKYLAKE},
              {"icx", PROCESSOR_ICE_LAKE},
              {"spr", PROCESSOR_SAPPHIRE_RAPIDS}};

START_TEST(the_inputs_of_topdown_have_the_codes_that_libpfm4_gives_them)
{
    setenv("LIBPFM_FORCE_PMU", models[_i].model, 1);
    const struct counter_list list = counting_list("TopDown:u", models[_i].kind);
    ck_assert_uint_ge(list.count, 4);
    for (const struct counter_spec *spec = list.specs; spec < list.specs + list.count; spec++) {
        struct model_event event = {0};
        ck_assert_msg(!model_events_find(spec->name, &event), "%s", spec->name);
        /* libpfm4 4.13 leaves out this one's event code, which perf's tables give as 0xa4. */
        if (strcmp(spec->name, "topdown.backend_bound_slots:u") == 0)
            event.config |= 0xa4;
        ck_assert_msg(event.config == spec->config, "%s is %#lx", spec->name, event.config);
        ck_assert_int_eq(spec->modes, COUNTER_USER);
    }
}

static const struct {
    const char *text;
    enum counter_modes modes;
} files[] = {
    {"\xef\xbb\xbf# mine\r\n\r\n PAPI_TOT_INS , # first\r\ncs\r\nCS", COUNTER_BOTH_MODES},
    {"\xef\xbb\xbf\r\n" LIST("", "<!-- two --><ps_hwpc_event type='preset' name=' PAPI_TOT_INS'/>"
                                 "<ps_hwpc_event type='native'>\r\n cs </ps_hwpc_event>"),
     COUNTER_USER},
    {LIST(" domain='Kernel'", "<ps_hwpc_event name='PAPI_TOT_INS'/><ps_hwpc_event name='cs'/>"),
     COUNTER_KERNEL},
};

START_TEST(a_file_is_a_list_or_perfsuites_xml)
{
    char *request = as_file(files[_i].text);
    const struct counter_list list = counting_list(request, PROCESSOR_OTHER);
    ck_assert_uint_eq(list.count, 2);
    ck_assert_str_eq(list.specs[0].name, "PAPI_TOT_INS");
    ck_assert_str_eq(list.specs[1].name, "cs");
    ck_assert_int_eq(list.specs[0].modes, files[_i].modes);
    free(request);
}

static const struct {
    const char *request;
    const char *file;
    uint32_t taken;
    const char *problem;
} mistakes[] = {
    {"cs,page-fault:u,cycles", NULL, 2, "no event page-fault; the nearest is page-faults"},
    {"PAPI_TOT_CYCC", NULL, 0, "the nearest is PAPI_TOT_CYC"},
    {"topdwon", NULL, 0, "the nearest is topdown"},
    {"r1,r2,r3,r4,r5,r6,r7,r8,r9,ra,rb,rc,rd,re,rf,r10,r11", NULL, 16, "no room for r11"},
    {"cs\x1b", NULL, 0, "not an event's name"},
    {"@/no/such/list", NULL, 0, "No such file"},
    {NULL, "# nothing\n", 0, "names no event"},
    {NULL, LIST("", "<ps_hwpc_event name='cs'>"), 0, "line 3: mismatched tag"},
    {NULL, LIST("", "<ps_hwpc_event/>"), 0, "line 3: there is no name"},
    {NULL, LIST(" domain='both'", ""), 0, "not both"},
    {NULL, "<ps_hwpc_profile/>", 0, "not ps_hwpc_profile"},
    {NULL,
     "<!DOCTYPE ps_hwpc_eventlist [<!ENTITY other SYSTEM 'other.txt'>]>"
     "<ps_hwpc_eventlist><ps_hwpc_event>&other;</ps_hwpc_event></ps_hwpc_eventlist>",
     0, "external entities are not read"},
};

START_TEST(a_mistake_is_named_and_the_rest_is_taken)
{
    struct counter_list list = {0};
    string_array problems = {0};
    char *request = mistakes[_i].file ? as_file(mistakes[_i].file) : xstrdup(mistakes[_i].request);
    counter_list_parse(&list, request, PROCESSOR_OTHER, &problems);
    ck_assert_uint_eq(problems.count, 1);
    counting_assert_holds(problems.items[0], mistakes[_i].problem);
    ck_assert_uint_eq(list.count, mistakes[_i].taken);
    strings_free(&problems);
    free(request);
}

static const struct {
    struct processor processor;
    enum processor_kind kind;
} processors[] = {
    {{.vendor = "GenuineIntel", .family = 6, .model = 0x55}, PROCESSOR_SKYLAKE},
    {{.vendor = "GenuineIntel", .family = 19, .model = 0x55}, PROCESSOR_OTHER_INTEL},
    {{.vendor = "AuthenticAMD", .family = 0x19, .model = 0x01}, PROCESSOR_OTHER_ZEN},
    {{.vendor = "AuthenticAMD", .family = 0x19, .model = 0x11}, PROCESSOR_ZEN_4},
    {{.vendor = "AuthenticAMD", .family = 0x1a, .model = 0x02}, PROCESSOR_ZEN_5},
    {{.vendor = "SomeoneElse", .family = 0x1a}, PROCESSOR_OTHER},
};

START_TEST(any_processor_has_a_kind)
{
    ck_assert_int_eq(processor_kind_of(&processors[_i].processor), processors[_i].kind);
}

void counter_naming_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, a_name_gives_its_event_and_is_kept, names);
    ADD_TABLE_TEST(tests, the_inputs_of_topdown_have_the_codes_that_libpfm4_gives_them, models);
    ADD_TABLE_TEST(tests, a_file_is_a_list_or_perfsuites_xml, files);
    ADD_TABLE_TEST(tests, a_mistake_is_named_and_the_rest_is_taken, mistakes);
    ADD_TABLE_TEST(tests, any_processor_has_a_kind, processors);
}
