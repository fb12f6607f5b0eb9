#include "preload/helper/selector_source.h"

#include "runtime/support/text_file.h"

#include <zlib.h>

static char *copy_name(const struct options *options)
{
    const uLong hash = crc32_z(0, (const Bytef *)options->funcs_file, strlen(options->funcs_file));
    return xasprintf("selectors-%08lx.txt", hash);
}

void selector_source_read(struct selector_source *source, const struct options *options,
                          const struct run_folder *joined_run, string_array *problems)
{
    *source = (struct selector_source){0};
    if (options->funcs || !options->funcs_file)
        selectors_parse(&source->selectors, options->funcs ? options->funcs : "*", problems);
    if (options->funcs_file && joined_run) {
        char *name = copy_name(options);
        char *path = xasprintf("/proc/self/fd/%d/%s", joined_run->descriptor, name);
        text_file_read(path, &source->file_text);
        free(path);
        free(name);
    }
    if (options->funcs_file && !source->file_text) {
        const char *problem = text_file_read(options->funcs_file, &source->file_text);
        if (problem)
            ARRAY_PUSH(*problems, xasprintf("PROBE_FUNCS_FILE: cannot read %s: %s",
                                            options->funcs_file, problem));
    }
    if (source->file_text &&
        !selectors_parse_lines(&source->selectors, source->file_text, problems) && !options->funcs)
        ARRAY_PUSH(*problems,
                   xasprintf("PROBE_FUNCS_FILE: %s has no selectors", options->funcs_file));
    /* Removing from nothing would be pointless, so it starts from the default. */
    if (source->selectors.count && source->selectors.items[0].removes) {
        selector_array all = {0};
        selectors_parse(&all, "*", problems);
        ARRAY_EACH (selector, source->selectors)
            ARRAY_PUSH(all, *selector);
        free(source->selectors.items);
        source->selectors = all;
    }
}

static void write_text(FILE *file, const void *text)
{
    fputs(text, file);
}

void selector_source_keep(const struct selector_source *source, const struct options *options,
                          const struct run_folder *run)
{
    if (!source->file_text)
        return;
    char *name = copy_name(options);
    free(run_folder_write(run, name, write_text, source->file_text));
    free(name);
}

void selector_source_free(struct selector_source *source)
{
    selectors_free(&source->selectors);
    free(source->file_text);
}
