#include "preload/cli/parts/run_flags.h"

#include "config.h"
#include "preload/cli/parts/command.h"
#include "runtime/support/messages.h"
#include "runtime/support/paths.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_OPTION_FLAG = 256,
};

void run_flags_print_help(void)
{
    for (const struct option_entry *entry = option_table; entry->variable; entry++) {
        char *flag = xasprintf("--%s %s", entry->flag, entry->value_name ? entry->value_name : "");
        printf("  %-19s%-18s%s\n", flag, entry->variable, entry->help);
        free(flag);
    }
}

static void set_variable(const struct option_entry *entry, int argc, char **argv)
{
    const char *value = optarg ? optarg : "1";
    /* --quiet 1 reads as the variable does. */
    if (!optarg && optind < argc &&
        (strcmp(argv[optind], "0") == 0 || strcmp(argv[optind], "1") == 0))
        value = argv[optind++];
    const char *problem = entry->set(&(struct options){0}, value);
    if (problem)
        message_fail("--%s: %s", entry->flag, problem);
    setenv(entry->variable, value, 1);
}

int run_flags_next(int argc, char **argv, const char *short_flags, const struct option *own_flag)
{
    struct option flags[32] = {{"help", no_argument, NULL, 'h'}};
    int count = 1;
    for (int i = 0; option_table[i].variable; i++)
        flags[count++] =
            (struct option){option_table[i].flag,
                            option_table[i].value_name ? required_argument : optional_argument,
                            NULL, FIRST_OPTION_FLAG + i};
    if (own_flag)
        flags[count] = *own_flag;
    int flag = 0;
    while ((flag = command_next_flag(argc, argv, short_flags, flags)) >= FIRST_OPTION_FLAG)
        set_variable(&option_table[flag - FIRST_OPTION_FLAG], argc, argv);
    return flag;
}

void run_flags_read_setup(struct setup *setup, string_array *warnings)
{
    options_read_environment(&setup->options, warnings);
    string_array problems = {0};
    setup_read(setup, NULL, "", &problems);
    message_fail_if(problems.count ? problems.items[0] : NULL);
}

char *run_flags_find_library(void)
{
    char *own_path = path_resolve("/proc/self/exe");
    const char *folder = dirname(own_path);
    char *library = concat(folder, "/libprobe.so", NULL);
    if (access(library, R_OK) != 0)
        library = reconcat(library, folder, "/" LIBDIR_FROM_BINDIR "/libprobe.so", NULL);
    if (access(library, R_OK) != 0)
        message_fail("there is no libprobe.so beside %s/probe, or at %s", folder, library);
    free(own_path);
    return library;
}
