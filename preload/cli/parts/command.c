#include "preload/cli/parts/command.h"

#include "runtime/support/array.h"
#include "runtime/support/messages.h"
#include "runtime/support/names.h"

#include <errno.h>
#include <string.h>

int command_next_flag(int argc, char **argv, const char *short_flags, const struct option *flags)
{
    opterr = 0;
    const int index = optind;
    const int flag = getopt_long(argc, argv, short_flags, flags, NULL);
    if (flag != '?' && flag != ':')
        return flag;
    const char *word = argv[optind > index ? optind - 1 : index];
    if (flag == ':')
        message_fail("%s needs a value", word);
    char *name = xstrndup(word, strcspn(word, "="));
    struct nearest nearest = {.wanted = name + strspn(name, "-")};
    char *list = xstrdup("");
    for (; flags->name; flags++) {
        nearest_offer(&nearest, flags->name);
        list = reconcat(list, list, *list ? ", --" : "--", flags->name, NULL);
    }
    message_fail("%s has no flag %s; the nearest is --%s. It has %s", argv[0], name, nearest.best,
                 list);
}

int command_close_output(FILE *file, const char *name)
{
    const bool has_failed = fflush(file) != 0 || ferror(file);
    if (has_failed || fclose(file) != 0)
        message_fail("cannot write %s: %s", name, strerror(errno));
    return EXIT_SUCCESS;
}
