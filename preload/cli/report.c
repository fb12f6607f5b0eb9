#include "preload/cli/commands.h"
#include "preload/cli/messages.h"
#include "preload/cli/options.h"

#include <errno.h>
#include <unistd.h>

static int print_help(void)
{
    fputs("Usage: probe report [RUN...] [--format FORMAT] [-o FILE]\n\n"
          "Shows runs, with all their processes merged. RUN is a run's folder, or a folder of\n"
          "runs, which stands for its latest. The default is $PROBE_OUT, or probe.out.\n\n"
          "  --format FORMAT    ",
          stdout);
    for (const struct report_format *format = report_formats; format->name; format++)
        printf("%s%s", format->name,
               format == report_formats ? " (default), "
               : format[1].name         ? ", "
                                        : "\n");
    puts("  -o, --output FILE  write to FILE and not to standard output");
    return command_close_output(stdout, "the output");
}

/* The same run given twice would double its counts. */
static void add_run(struct profile *profile, const char *path, string_array *added)
{
    struct run_folder run;
    message_fail_if(run_folder_find(&run, path));
    bool is_new = true;
    ARRAY_EACH (earlier, *added)
        is_new &= strcmp(*earlier, run.path) != 0;
    if (is_new)
        message_fail_if(run_folder_read(&run, profile));
    ARRAY_PUSH(*added, xstrdup(run.path));
    run_folder_close(&run);
}

int command_report(int argc, char **argv)
{
    static const struct option flags[] = {{"format", required_argument, NULL, 'f'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    const struct report_format *format = report_formats;
    const char *output = NULL;
    for (int flag = 0; (flag = command_next_flag(argc, argv, ":o:h", flags)) != -1;) {
        if (flag == 'h')
            return print_help();
        const char *problem = flag == 'f' ? options_choose_format(optarg, &format) : NULL;
        if (problem)
            message_fail("--format: %s", problem);
        output = flag == 'o' ? optarg : output;
    }
    struct profile profile;
    profile_begin(&profile);
    profile.wants_tree = format->needs_tree;
    string_array added = {0};
    const char *out = getenv("PROBE_OUT");
    if (optind == argc)
        add_run(&profile, out && *out ? out : DEFAULT_OUT_FOLDER, &added);
    for (int i = optind; i < argc; i++)
        add_run(&profile, argv[i], &added);
    profile_settle(&profile);

    FILE *file = output && strcmp(output, "-") != 0 ? fopen(output, "we") : stdout;
    if (!file)
        message_fail("cannot write %s: %s", output, strerror(errno));
    if (format->is_binary && isatty(fileno(file)))
        message_fail("%s is a binary format: give -o FILE, or redirect the output", format->name);
    message_fail_if(format->write(file, &profile));
    strings_free(&added);
    profile_free(&profile);
    return command_close_output(file, output ? output : "the output");
}
