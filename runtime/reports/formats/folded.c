/* Folded stacks: a line for each calling context, with its self time in nanoseconds. */
#include "runtime/reports/formats/formats.h"
#include "runtime/support/hash.h"

static void write_name(FILE *out, const struct profile_context *context)
{
    if (!context->key.function) {
        fputs("[context not kept]", out);
        return;
    }
    for (const char *letter = context->key.function->name; *letter; letter++)
        fputc(*letter == ';' ? ',' : *letter, out);
}

char *report_write_folded(FILE *out, const struct profile *profile)
{
    ARRAY_OF(const struct profile_context *) path = {0};
    HASH_EACH (leaf, profile->contexts) {
        if (!(leaf->self_ns >= 1))
            continue;
        for (const struct profile_context *context = leaf; context; context = context->key.parent)
            ARRAY_PUSH(path, context);
        while (path.count) {
            write_name(out, path.items[--path.count]);
            fputc(path.count ? ';' : ' ', out);
        }
        fprintf(out, "%.0f\n", leaf->self_ns);
    }
    free(path.items);
    return NULL;
}

void report_write_folded_notes(FILE *out, const struct profile *profile)
{
    if (!profile->contexts)
        fputs("probe: there are no stacks, because no call was timed\n", out);
}
