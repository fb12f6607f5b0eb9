#include "preload/cli/commands.h"
#include "preload/cli/parts/child.h"
#include "preload/cli/parts/command.h"
#include "preload/cli/parts/program_file.h"
#include "preload/cli/parts/run_flags.h"
#include "preload/helper/conclusion.h"
#include "runtime/support/messages.h"

#include <signal.h>
#include <unistd.h>

static int print_help(void)
{
    puts("Usage: probe run [FLAGS] -- COMMAND [ARGUMENTS]\n\n"
         "Profiles COMMAND and its children, shows the table however it ends, and ends as it did.\n"
         "Each flag sets the variable beside it.\n");
    run_flags_print_help();
    return command_close_output(stdout, "the output");
}

static void add_preload(void)
{
    char *library = run_flags_find_library();
    if (strpbrk(library, " :"))
        message_fail("LD_PRELOAD cannot name %s: the path has a space or a colon", library);
    /* Last, because a sanitizer's runtime insists on being first. */
    const char *others = getenv("LD_PRELOAD");
    if (others && *others)
        library = strstr(others, "libprobe.so") ? reconcat(library, others, NULL)
                                                : reconcat(library, others, ":", library, NULL);
    setenv("LD_PRELOAD", library, 1);
    free(library);
}

static char *check_program(const char *name)
{
    char *path = child_find(name);
    const char *obstacle = program_file_obstacle(path);
    if (obstacle)
        message_fail("cannot profile %s: %s", path, obstacle);
    return path;
}

static void start_run(struct run_folder *run, struct setup *setup, const char *program)
{
    string_array warnings = {0};
    run_flags_read_setup(setup, &warnings); /* the program's profile gets them too */
    strings_free(&warnings);
    add_preload();
    message_fail_if(run_folder_create(run, setup->options.out, setup->options.run,
                                      lbasename(program), getpid()));
    setup_keep(setup, run);
    /* No process of the run is its first: this one concludes it. */
    char *join = run_folder_address(run);
    join = reconcat(join, "0:", join, NULL);
    setenv(JOIN_VARIABLE, join, 1);
    free(join);
}

int command_run(int argc, char **argv)
{
    if (run_flags_next(argc, argv, "+:h", NULL) == 'h')
        return print_help();
    if (optind == argc)
        message_fail("run needs a command: probe run [FLAGS] -- COMMAND");
    char *path = check_program(argv[optind]);
    struct setup setup;
    struct run_folder run;
    start_run(&run, &setup, argv[optind]);
    const int presence = run_folder_attend(&run);
    const int status = child_run(path, argv + optind, NULL, NULL);
    /* First, so that a child that outlasts the reading below concludes the run again. */
    close(presence);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (run_folder_has_profiles(&run)) {
        conclude_run(&run, &setup.options, 0);
    } else {
        message_print("nothing was recorded: %s did not start with libprobe.so", path);
        run_folder_leave(&run, getpid());
        run_folder_remove(&run);
    }
    run_folder_close(&run);
    setup_free(&setup);
    free(path);
    return child_end_like(status);
}
