/* How libprobe.so talks to its helper, the `probe` command.
 *
 * Parsing options, reading ELF files and writing reports need libraries and a heap, and must not be
 * able to harm the program. So the library runs `probe --helper` for them: at start, after dlopen
 * and at exit. The request is its arguments and the PROBE_* variables, and the reply is a series of
 * messages on its standard output. At exit, a process that can no longer open its profile gives a
 * copy as standard input.
 *
 * A helper of another build must still understand the arguments up to ARGUMENT_BUILD, and answer
 * them with MESSAGE_DECLINED. */
#ifndef PRELOAD_LIBRARY_INTERFACE_PROTOCOL_H
#define PRELOAD_LIBRARY_INTERFACE_PROTOCOL_H

#include "runtime/inside/journal/format.h"

#include <linux/limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define HELPER_FLAG "--helper"
/* With this, a preloaded libprobe.so does nothing and makes no system call. It is for the helper,
 * and for programs that inherit a seccomp filter which would kill them for one. */
#define HELPER_VARIABLE "PROBE_HELPER"
/* FIRST_PID:run_folder_address(). Added at every exec, so that children join the run. */
#define JOIN_VARIABLE "PROBE_JOIN"
/* perf sets this for the programs that it starts. */
#define PERF_VARIABLE "PERF_BUILDID_DIR"

/* The program's LD_* variables are not passed on, as they could break the helper's libraries. */
static inline bool helper_needs_setting(const char *setting)
{
    static const char *const prefixes[] = {
        "PROBE_", "HOME=", "XDG_CACHE_HOME=", "TZ=", "SUDO_UID=", PERF_VARIABLE};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(setting, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

#define VERB_START "start"
#define VERB_LOAD "load"
#define VERB_FINISH "finish"
#define VERB_FINISH_EARLY VERB_FINISH "-early" /* only the table */

/* Numbers are hexadecimal. */
enum helper_argument {
    ARGUMENT_PROGRAM,
    ARGUMENT_FLAG,
    ARGUMENT_BUILD, /* the first 64 bits of the library's build id */
    ARGUMENT_VERB,
    ARGUMENT_PID,
    ARGUMENT_COMMAND,
    ARGUMENT_TLS_OFFSET,
    ARGUMENT_FIRST_ID,
    ARGUMENT_CLOCK,
    ARGUMENT_IS_PAUSED,
    ARGUMENT_STEERED, /* the selectors that `probe ctl` has added, as wishes_join() gives them */
    /* Then two for each module, the program first: its dynamic section's ELF address, and its path.
     */
    ARGUMENT_MODULES,
};

enum message_type {
    MESSAGE_SESSION,
    MESSAGE_CALIBRATION, /* an image */
    MESSAGE_SELECTORS,   /* their text, as wishes_join() gives them */
    MESSAGE_MODULE,      /* an image; the tag is the module's index in the request */
    MESSAGE_NOTES,       /* a catalog */
    MESSAGE_END,         /* the tag is the first function id that is still free */
    MESSAGE_DECLINED,    /* the tag is an enum helper_refusal */
};

enum helper_refusal {
    REFUSED_OTHER_BUILD,
    REFUSED_WITH_REASON, /* which the helper has given */
};

enum {
    MESSAGE_ALIGNMENT = 16,
    /* The program's standard error. The helper takes it over only once it runs, so that the
     * loader's complaints under a tight limit are not shown as the program's. */
    HELPER_ERROR_DESCRIPTOR = 3,
};

/* The payload follows, padded to MESSAGE_ALIGNMENT. */
struct message {
    uint32_t type;
    uint32_t tag;
    uint64_t size;
};

static inline const struct message *message_next(const struct message *message)
{
    const uint64_t padded = (message->size + MESSAGE_ALIGNMENT - 1) / MESSAGE_ALIGNMENT;
    return message + 1 + padded * (MESSAGE_ALIGNMENT / sizeof *message);
}

static inline bool message_is_last(const struct message *message)
{
    return message->type == MESSAGE_END || message->type == MESSAGE_DECLINED;
}

struct session {
    uint64_t inode;
    uint32_t is_first; /* this process prints the table and writes the reports */
    uint32_t is_under_perf;
    uint32_t times_all; /* so that most timed calls are not of named functions */
    uint32_t is_paused;
    struct recording_settings settings;
    char profile_path[PATH_MAX];
    char join_setting[PATH_MAX + 128]; /* NAME=VALUE */
};

#endif
