/* Folded stacks: a line for each calling context, with its self time in nanoseconds. Samples have
 * no callers, so there a line is one function, with its events. */
#include "runtime/reports/formats/formats.h"
#include "runtime/support/hash.h"

#include <inttypes.h>

static void write_name(FILE *out, const char *name)
{
    for (const char *letter = name; *letter; letter++)
        fputc(*letter == ';' ? ',' : *letter, out);
}

static void write_samples(FILE *out, const struct profile *profile)
{
    ARRAY_EACH (function, profile->called) {
        write_name(out, (*function)->name);
        fprintf(out, " %" PRIu64 "\n", (*function)->sampled.events);
    }
}

char *report_write_folded(FILE *out, const struct profile *profile)
{
    if (profile->sampling)
        write_samples(out, profile);
    ARRAY_OF(const struct profile_context *) path = {0};
    HASH_EACH (leaf, profile->contexts) {
        if (!(leaf->self_ns >= 1))
            continue;
        for (const struct profile_context *context = leaf; context; context = context->key.parent)
            ARRAY_PUSH(path, context);
        while (path.count) {
            const struct profile_function *function = path.items[--path.count]->key.function;
            write_name(out, function ? function->name : "[context not kept]");
            fputc(path.count ? ';' : ' ', out);
        }
        fprintf(out, "%.0f\n", leaf->self_ns);
    }
    free(path.items);
    return NULL;
}

void report_write_folded_notes(FILE *out, const struct profile *profile)
{
    if (profile->sampling)
        fprintf(out,
                "probe: a sampled run has no call stacks, so each line is one function, with its "
                "%s%s\n",
                sampling_is_exact(profile->sampling) ? "" : "estimated ",
                profile->sampling->is_clock ? "nanoseconds of CPU time" : profile->sampling->event);
    else if (!profile->contexts)
        fputs("probe: there are no stacks, because no call was timed\n", out);
}
