#include "runtime/model/merge/warnings.h"

#include "runtime/inside/journal/format.h"
#include "runtime/support/names.h"

#include <inttypes.h>

struct selector_outcome {
    char *text;
    char *nearest;
    uint32_t distance;
    bool has_matched;
    bool is_inlined; /* and `nearest` says where */
};

static void add_once(struct profile *profile, char *warning)
{
    ARRAY_EACH (known, profile->warnings) {
        if (strcmp(*known, warning) == 0) {
            free(warning);
            return;
        }
    }
    ARRAY_PUSH(profile->warnings, warning);
}

/* Every process lists the same selectors in the same order, so the search starts at `hint`. */
static struct selector_outcome *find_selector(struct profile_builder *builder, char *text,
                                              uint32_t hint)
{
    for (uint32_t i = 0; i < builder->selectors.count; i++) {
        struct selector_outcome *known =
            &builder->selectors.items[(hint + i) % builder->selectors.count];
        if (strcmp(known->text, text) == 0) {
            free(text);
            return known;
        }
    }
    ARRAY_PUSH(builder->selectors, (struct selector_outcome){.text = text});
    return &builder->selectors.items[builder->selectors.count - 1];
}

void warnings_add_notes(struct profile_builder *builder, const struct catalog *catalog)
{
    struct profile *profile = builder->profile;
    uint32_t selector_index = 0;
    for (uint32_t i = 0; i < catalog->note_count; i++) {
        const struct catalog_note *note = &catalog_notes(catalog)[i];
        if (note->kind >= NOTE_TRANSACTION)
            continue;
        char *text = name_printable(catalog_string(catalog, note->text));
        if (note->kind == NOTE_WARNING) {
            add_once(profile, text);
            continue;
        }
        struct selector_outcome *outcome = find_selector(builder, text, selector_index++);
        outcome->has_matched |= note->kind == NOTE_SELECTOR_MATCHED;
        const bool is_inlined = note->kind == NOTE_SELECTOR_INLINED;
        if (note->nearest &&
            (!outcome->nearest || is_inlined || note->distance < outcome->distance)) {
            outcome->is_inlined = is_inlined;
            free(outcome->nearest);
            outcome->nearest = name_printable(catalog_string(catalog, note->nearest));
            outcome->distance = note->distance;
        }
    }
}

static void add_recording_faults(struct profile_builder *builder)
{
    struct profile *profile = builder->profile;
    static const struct {
        enum recording_fault fault;
        const char *cause;
    } causes[] = {
        {FAULT_DISK_FULL, "the disk is full (no space left for the run's folder)"},
        {FAULT_FILE_SIZE, "the profile could not grow (a file size limit, or its folder is gone)"},
        {FAULT_NO_MEMORY, "memory ran out (an address space limit, or too many mappings)"},
        {FAULT_SANDBOX, "the program's seccomp filter forbids the system calls that it needs"},
    };
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (builder->recording_faults & causes[i].fault &&
            (causes[i].fault != FAULT_SANDBOX || profile->lost_events))
            add_once(profile, xasprintf("recording stopped because %s; %" PRIu64
                                        " events were lost, so counts and times are lower bounds",
                                        causes[i].cause, profile->lost_events));
    if (builder->recording_faults & FAULT_NO_CLOCK)
        add_once(profile,
                 xstrdup("recording stopped because the program turned the TSC off (strict "
                         "seccomp, or PR_SET_TSC), so counts and times are lower bounds"));
    else if (builder->recording_faults & FAULT_SANDBOX)
        add_once(profile, xstrdup("the program installed a strict seccomp filter: its end, and "
                                  "libraries that it loaded afterwards, were not seen"));
    if (profile->lost_events && !builder->recording_faults)
        add_once(profile, xasprintf("%" PRIu64 " events in nested signal handlers were lost",
                                    profile->lost_events));
}

static void free_selectors(struct profile_builder *builder)
{
    ARRAY_EACH (selector, builder->selectors) {
        free(selector->text);
        free(selector->nearest);
    }
    free(builder->selectors.items);
}

void warnings_settle(struct profile_builder *builder)
{
    struct profile *profile = builder->profile;
    profile->start_warning_count = profile->warnings.count;
    ARRAY_EACH (selector, builder->selectors) {
        if (selector->has_matched)
            continue;
        char *hint = selector->nearest
                         ? xasprintf(selector->is_inlined ? "; %s" : "; the nearest is '%s'",
                                     selector->nearest)
                         : NULL;
        ARRAY_PUSH(profile->warnings, xasprintf("selector '%s' matched no function%s",
                                                selector->text, hint ? hint : ""));
        free(hint);
    }
    add_recording_faults(builder);
    if (builder->commit_faults & 1U << COMMIT_FORBIDDEN)
        add_once(profile, xstrdup("the program ran unprobed: it is forbidden to write to its code "
                                  "(W^X, from PR_SET_MDWE, seccomp or SELinux)"));
    if (builder->commit_faults & 1U << COMMIT_NO_ROOM)
        add_once(profile, xstrdup("a module ran unprobed: there was no memory for its stubs"));
    if (builder->empty_recordings)
        add_once(profile, xasprintf("%" PRIu32 " processes recorded nothing: they were stopped, or "
                                    "met a limit, while their probes were being planned",
                                    builder->empty_recordings));
    if (builder->missing_programs)
        add_once(profile,
                 xasprintf("%" PRIu32 " of the programs that were started did not record: a "
                           "seccomp filter or a limit prevented it, or they are static or setuid",
                           builder->missing_programs));
    if (builder->unplanned_modules)
        add_once(profile,
                 xasprintf("%" PRIu32 " libraries were loaded when the probe command could "
                           "not be run (a chroot, a sandbox or a limit), and ran unprobed",
                           builder->unplanned_modules));
    free_selectors(builder);
}
