#include "preload/cli/selector_source.h"

#include <errno.h>
#include <iconv.h>
#include <zlib.h>

enum {
    LARGEST_FILE_BYTES = 64 << 20
};

static char *copy_name(const struct options *options)
{
    const uLong hash = crc32_z(0, (const Bytef *)options->funcs_file, strlen(options->funcs_file));
    return xasprintf("selectors-%08lx.txt", hash);
}

static const char *read_whole(const char *path, byte_array *bytes)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return strerror(errno);
    char block[4096];
    for (size_t got = 0;
         bytes->count < LARGEST_FILE_BYTES && (got = fread(block, 1, sizeof block, file)) > 0;)
        bytes_append(bytes, block, got, 1);
    const char *problem = ferror(file) ? strerror(errno) : feof(file) ? NULL : "it is over 64 MB";
    fclose(file);
    return problem;
}

static char *from_utf16(byte_array *bytes)
{
    char *from = (char *)bytes->items;
    size_t from_left = bytes->count;
    size_t to_left = 2 * from_left;
    char *text = xcalloc(to_left + 1, 1);
    char *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter != -1) {
        iconv(converter, &from, &from_left, &to, &to_left);
        iconv_close(converter);
    }
    if (from_left)
        free(text);
    return from_left ? NULL : text;
}

/* UTF-8, or UTF-16 with a byte-order mark. NULL for anything with a zero byte in it. */
static char *decode(byte_array *bytes)
{
    const uint8_t *start = bytes->items;
    if (bytes->count >= 2 &&
        (memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0))
        return from_utf16(bytes);
    if (!bytes->count)
        return xstrdup("");
    const size_t mark = bytes->count >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return memchr(start, 0, bytes->count)
               ? NULL
               : xmemdup(start + mark, bytes->count - mark, bytes->count + 1);
}

static const char *read_text(const char *path, char **text)
{
    byte_array bytes = {0};
    const char *problem = read_whole(path, &bytes);
    *text = problem ? NULL : decode(&bytes);
    free(bytes.items);
    return problem || *text ? problem : "it is not UTF-8 text";
}

void selector_source_read(struct selector_source *source, const struct options *options,
                          const struct run_folder *joined_run, string_array *problems)
{
    *source = (struct selector_source){0};
    if (options->funcs || !options->funcs_file)
        selectors_parse(&source->selectors, options->funcs ? options->funcs : "*", problems);
    if (options->funcs_file && joined_run) {
        char *name = copy_name(options);
        char *path = concat(joined_run->path, "/", name, NULL);
        read_text(path, &source->file_text);
        free(path);
        free(name);
    }
    if (options->funcs_file && !source->file_text) {
        const char *problem = read_text(options->funcs_file, &source->file_text);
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
