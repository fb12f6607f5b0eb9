#include "config.h"
#include "preload/cli/child.h"
#include "preload/cli/commands.h"
#include "preload/cli/conclusion.h"
#include "preload/cli/counter_source.h"
#include "preload/cli/messages.h"
#include "preload/cli/program_file.h"
#include "preload/cli/selector_source.h"
#include "preload/protocol.h"

#include <libgen.h>
#include <signal.h>
#include <unistd.h>

enum {
    FIRST_OPTION_FLAG = 256,
};

static int print_help(void)
{
    puts("Usage: probe run [FLAGS] -- COMMAND [ARGUMENTS]\n\n"
         "Profiles COMMAND and its children, shows the table however it ends, and ends as it did.\n"
         "Each flag sets the variable beside it.\n");
    for (const struct option_entry *entry = option_table; entry->variable; entry++) {
        char *flag = xasprintf("--%s %s", entry->flag, entry->value_name ? entry->value_name : "");
        printf("  %-19s%-18s%s\n", flag, entry->variable, entry->help);
        free(flag);
    }
    return command_close_output(stdout, "the output");
}

/* Returns false after --help. */
static bool set_variables(int argc, char **argv)
{
    struct option flags[32] = {{"help", no_argument, NULL, 'h'}};
    for (int i = 0; option_table[i].variable; i++)
        flags[i + 1] =
            (struct option){option_table[i].flag,
                            option_table[i].value_name ? required_argument : optional_argument,
                            NULL, FIRST_OPTION_FLAG + i};
    for (int flag = 0; (flag = command_next_flag(argc, argv, "+:h", flags)) != -1;) {
        if (flag == 'h')
            return false;
        const struct option_entry *entry = &option_table[flag - FIRST_OPTION_FLAG];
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
    return true;
}

static void add_preload(void)
{
    char *own_path = lrealpath("/proc/self/exe");
    const char *folder = dirname(own_path);
    char *library = concat(folder, "/libprobe.so", NULL);
    if (access(library, R_OK) != 0)
        library = reconcat(library, folder, "/" LIBDIR_FROM_BINDIR "/libprobe.so", NULL);
    if (access(library, R_OK) != 0)
        message_fail("there is no libprobe.so beside %s/probe, or at %s", folder, library);
    if (strpbrk(library, " :"))
        message_fail("LD_PRELOAD cannot name %s: the path has a space or a colon", library);
    /* Last, because a sanitizer's runtime insists on being first. */
    const char *others = getenv("LD_PRELOAD");
    if (others && *others)
        library = strstr(others, "libprobe.so") ? reconcat(library, others, NULL)
                                                : reconcat(library, others, ":", library, NULL);
    setenv("LD_PRELOAD", library, 1);
    free(library);
    free(own_path);
}

static char *check_program(const char *name)
{
    char *path = child_find(name);
    const char *obstacle = program_file_obstacle(path);
    if (obstacle)
        message_fail("cannot profile %s: %s", path, obstacle);
    return path;
}

static void start_run(struct run_folder *run, struct options *options, const char *program)
{
    string_array warnings = {0};
    options_read_environment(options, &warnings); /* the program's profile gets them too */
    strings_free(&warnings);
    string_array problems = {0};
    struct selector_source source;
    selector_source_read(&source, options, NULL, &problems);
    argument_array arguments = {0};
    if (options->args)
        arguments_parse(&arguments, &source.selectors, options->args, &problems);
    arguments_free(&arguments);
    point_array points = {0};
    if (options->txn)
        transactions_parse(&points, options->txn, &problems);
    transactions_free(&points);
    counter_source_read(options, NULL, &problems);
    message_fail_if(problems.count ? problems.items[0] : NULL);
    add_preload();
    message_fail_if(
        run_folder_create(run, options->out, options->run, lbasename(program), getpid()));
    selector_source_keep(&source, options, run);
    selector_source_free(&source);
    counter_source_keep(options, run);
    /* No process of the run is its first: this one concludes it. */
    char *join = concat("0:", run->path, NULL);
    setenv(JOIN_VARIABLE, join, 1);
    free(join);
}

int command_run(int argc, char **argv)
{
    if (!set_variables(argc, argv))
        return print_help();
    if (optind == argc)
        message_fail("run needs a command: probe run [FLAGS] -- COMMAND");
    char *path = check_program(argv[optind]);
    struct options options;
    struct run_folder run;
    start_run(&run, &options, argv[optind]);
    const int status = child_run(path, argv + optind, NULL, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (run_folder_has_profiles(&run)) {
        conclude_run(&run, &options, 0);
    } else {
        message_print("nothing was recorded: %s did not start with libprobe.so", path);
        rmdir(run.path);
    }
    run_folder_close(&run);
    free(path);
    return child_end_like(status);
}
