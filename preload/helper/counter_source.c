#include "preload/helper/counter_source.h"

#include "runtime/counters/naming.h"
#include "runtime/counters/reading.h"

#include <fcntl.h>
#include <unistd.h>

#define COPY_NAME "counters.bin"

static bool is_file(const struct options *options)
{
    return options->counters && strchr(options->counters, '@');
}

void counter_source_read(struct options *options, const struct run_folder *joined_run,
                         string_array *problems)
{
    struct counter_list *list = &options->settings.counters;
    const int copy = is_file(options) && joined_run ? openat(joined_run->descriptor, COPY_NAME,
                                                             O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
                                                    : -1;
    const bool has_copy = copy >= 0 && read(copy, list, sizeof *list) == sizeof *list;
    if (copy >= 0)
        close(copy);
    if (has_copy) {
        counter_list_make_printable(list);
    } else if (options->counters) {
        const struct processor processor = processor_identify();
        *list = (struct counter_list){0};
        counter_list_parse(list, options->counters, processor_kind_of(&processor), problems);
    }
}

static void write_list(FILE *file, const void *list)
{
    fwrite(list, sizeof(struct counter_list), 1, file);
}

void counter_source_keep(const struct options *options, const struct run_folder *run)
{
    if (is_file(options))
        free(run_folder_write(run, COPY_NAME, write_list, &options->settings.counters));
}
