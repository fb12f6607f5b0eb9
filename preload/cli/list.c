#include "patcher/stubs/catalog_builder.h"
#include "preload/cli/commands.h"
#include "preload/cli/parts/command.h"
#include "preload/cli/parts/list_points.h"
#include "preload/cli/parts/program_file.h"
#include "preload/helper/selector_source.h"
#include "runtime/inside/journal/stub_abi.h"
#include "runtime/model/merge/builder.h"
#include "runtime/reports/writing/units.h"
#include "runtime/support/messages.h"

#include <inttypes.h>
#include <unistd.h>

static int print_help(void)
{
    puts("Usage: probe list BINARY [FLAGS]\n\n"
         "Shows each function of a program or library, and whether it can be timed, can only be\n"
         "counted, or is skipped, with the reason; and each USDT marker. Nothing is run.\n\n"
         "  --funcs SELECTORS   only these functions\n"
         "  --funcs-file FILE   the same, from a file\n"
         "  --points POINTS     whether these points, between semicolons, can be placed\n"
         "  --txn DEFINITIONS   the same, for the points of these transactions\n"
         "  --format FORMAT     text (default), json");
    return command_close_output(stdout, "the output");
}

static void write_text(struct profile_module *module, const struct catalog *catalog,
                       const struct plan *plan)
{
    uint32_t counted = 0;
    for (uint32_t i = 0; i < catalog->entry_count; i++) {
        const struct profile_function *function = builder_function(module, catalog, i);
        const char *state = function->is_skipped ? "skipped"
                            : function->reason   ? "counted"
                                                 : "timed";
        counted += !function->is_skipped && function->reason;
        printf("%#10" PRIx64 "  %-7s  %s%s%s\n", function->address, state, function->name,
               function->reason ? ": " : "", function->reason ? function->reason : "");
    }
    list_points_write_text(stdout, plan);
    printf("%s: %s functions, %s selected, %s probed (%s of them counted only), %s skipped\n",
           module->name, units_count(module->function_count).text,
           units_count(module->selected).text, units_count(module->selected - module->skipped).text,
           units_count(counted).text, units_count(module->skipped).text);
    if (module->code_bytes)
        printf("Known functions hold %s%% of its %s bytes of code.\n",
               units_share(module->known_code_bytes, module->code_bytes).text,
               units_count(module->code_bytes).text);
}

static void list(const char *path, struct plan plan, bool shows_markers, bool is_json)
{
    plan_add_module(&plan, path, strstr(lbasename(path), ".so") == NULL);
    struct module *module = plan.modules.items;
    if (module->problem)
        message_fail("cannot read %s: %s", path, module->problem);
    /* It is the module that was asked about, so every selector means it. */
    module->is_runtime = false;
    module->is_executable = true;
    if (shows_markers)
        list_points_add_markers(&plan);
    plan_make(&plan);

    struct profile profile;
    struct profile_builder builder = builder_begin(&profile, (struct profile_query){0});
    struct catalog *notes = catalog_of_notes(&plan, &(string_array){0});
    struct catalog *catalog = catalog_of_module(module);
    builder_add_catalog(&builder, notes);
    struct profile_module *listed = builder_add_catalog(&builder, catalog);
    transaction_array_free(&profile.transactions); /* their points are listed from the plan */
    profile.transactions = (transaction_array){0};
    builder_settle(&builder);
    if (is_json) {
        report_begin_json(stdout, &profile);
        list_points_write_json(stdout, &plan);
        report_end_json(stdout, &profile);
    } else {
        write_text(listed, catalog, &plan);
    }
    ARRAY_EACH (warning, profile.warnings)
        message_print("%s", *warning);
    free(notes);
    free(catalog);
    profile_free(&profile);
    transactions_free(&plan.points);
    plan_free(&plan);
}

int command_list(int argc, char **argv)
{
    static const struct option flags[] = {{"funcs", required_argument, NULL, 's'},
                                          {"funcs-file", required_argument, NULL, 'S'},
                                          {"points", required_argument, NULL, 'p'},
                                          {"txn", required_argument, NULL, 't'},
                                          {"format", required_argument, NULL, 'f'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    static const char *const formats[] = {"text", "json"};
    struct options options = {0};
    uint32_t format = 0;
    struct plan plan = {.timing = TIMING_ALL, .next_id = FUNCTION_ID_NONE + 1};
    for (int flag = 0; (flag = command_next_flag(argc, argv, ":h", flags)) != -1;) {
        if (flag == 'h')
            return print_help();
        const char *problem =
            flag == 'f' ? options_choose(optarg, formats, COUNT_OF(formats), &format) : NULL;
        if (problem)
            message_fail("--format: %s", problem);
        if (flag == 'p')
            list_points_add(&plan, optarg);
        if (flag == 't')
            list_points_add_transactions(&plan, optarg);
        options.funcs = flag == 's' ? optarg : options.funcs;
        options.funcs_file = flag == 'S' ? optarg : options.funcs_file;
    }
    if (argc - optind != 1)
        message_fail("list needs one binary: probe list BINARY");
    const bool has_selectors = options.funcs || options.funcs_file;
    if (plan.points.count && !has_selectors)
        options.funcs = "none";
    string_array problems = {0};
    struct selector_source source;
    selector_source_read(&source, &options, NULL, &problems);
    message_fail_if(problems.count ? problems.items[0] : NULL);
    char *on_path = access(argv[optind], F_OK) == 0 ? NULL : program_file_find(argv[optind]);
    plan.selectors = &source.selectors;
    list(on_path ? on_path : argv[optind], plan, !has_selectors && !plan.points.count, format == 1);
    free(on_path);
    selector_source_free(&source);
    return command_close_output(stdout, "the output");
}
