/* What `probe ctl` and `probe attach` see of libprobe.so in a running process.
 *
 * They read these structures from outside, stop every thread, and have one of them call an entry.
 * The library itself never listens for them. Pointers are addresses in the process. */
#ifndef PRELOAD_LIBRARY_INTERFACE_CONTROL_H
#define PRELOAD_LIBRARY_INTERFACE_CONTROL_H

/* The name of an ELF note in the library's first page. It holds the distance to struct control. */
#define CONTROL_NOTE "libprobe-control-1"

/* For assembly: the layout of struct continuation, and how far it lies below the program's stack
 * pointer. */
#define CONTINUATION_ARGUMENTS 0
#define CONTINUATION_DONE 32
#define CONTINUATION_RESUME 40
#define CONTINUATION_DEPTH 208

#ifndef __ASSEMBLER__

#include "patcher/inside/format/image.h"
#include "patcher/inside/live/commit.h"
#include "preload/library/interface/protocol.h"
#include "runtime/inside/record/code_map.h"

#include <link.h>

struct file_identity {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    int64_t changed_s;
    int64_t changed_ns;
};

static inline bool file_identity_equals(const struct file_identity *left,
                                        const struct file_identity *right)
{
    return left->device == right->device && left->inode == right->inode &&
           left->size == right->size && left->changed_s == right->changed_s &&
           left->changed_ns == right->changed_ns;
}

/* A selection says which probes are wanted. Others than these are hashes of what was steered. */
enum {
    SELECTION_UNKNOWN,
    SELECTION_PAUSED,
    SELECTION_FIRST,
};

/* One way to patch a module. It is never freed, and is used again when the same plan comes back. */
struct variant {
    struct variant *next;
    const struct image *image;
    struct catalog *catalog; /* of the functions that were new in it, or NULL */
    struct commitment commitment;
    struct code_module code; /* its size is 0 while it is not applied */
};

/* One file at one address. These are never freed, and are used again if it comes back there. */
struct loaded_module {
    struct loaded_module *next;
    const void *link; /* the loader's record; NULL while it is not loaded */
    uintptr_t dynamic;
    const char *path;
    uintptr_t bias;
    struct file_identity file;
    struct variant *variants;
    struct variant *applied;  /* or NULL */
    struct variant *planned;  /* for `selection`; NULL if it could not be */
    struct variant *unpaused; /* the latest that was not planned for a pause */
    uint64_t catalog_offset;
    uint64_t known_since_ns;
    uint32_t place; /* in the order in which the loader looks for symbols */
    uint32_t selection;
    uint8_t fault; /* of the latest commit */
    uint8_t is_program;
    uint8_t is_in_profile;
    uint8_t is_listed;
};

struct known_catalog_entry {
    const struct known_catalog_entry *next;
    const struct catalog *catalog;
    struct file_identity file; /* zeros for notes */
};

/* The module is to have `variant`, or a new one of `image`, or with neither its original code. */
struct module_change {
    struct loaded_module *module;
    struct variant *variant;
    const struct image *image;
    const struct catalog *catalog; /* to add to the profile, or NULL */
    uint32_t is_file_gone;         /* so its path may lead to another */
};

enum steering_flag {
    STEERING_CUTS_CALLS = 1,     /* some function loses its probes */
    STEERING_ENDS_RECORDING = 2, /* unless some module's patches cannot be withdrawn */
    STEERING_FREES_MEMORY = 4,   /* no signal handler can have interrupted a probe */
};

enum {
    STEERING_NOTES = 2 /* the warnings, and what the selectors matched */
};

/* At the start of a mapping, of which all but the images is unmapped afterwards. */
struct steering_request {
    uint64_t size;
    uint64_t spent_bytes;
    const char *steered;
    const struct catalog *notes[STEERING_NOTES]; /* or NULL */
    uint32_t selection;
    uint32_t next_function_id;
    uint32_t flags;
    uint32_t change_count;
    struct module_change changes[];
};

/* At the start of a mapping that lasts until the recording ends. */
struct attach_request {
    uint64_t size;
    struct session session;
    const struct image *calibration;
    const char *selectors;
    const char *program;
    const char *command;
    const char *probe_command;
    char *const *environment;
    uint32_t has_other_threads;
    int32_t descriptor; /* of the profile */
};

struct address_range {
    uintptr_t start;
    uintptr_t end;
};

/* On the stack of a thread whose system call goes on with other arguments than it began with. */
struct continuation {
    uint64_t arguments[4]; /* the original second to fifth */
    uint64_t done;         /* bytes, to add to the result */
    uint64_t resume;
    int64_t deadline_ns;
    int64_t timeout[2];
};

enum control_mode {
    CONTROL_IDLE,     /* between two attaches */
    CONTROL_STARTING, /* its constructor has not ended, or after an injection never runs */
    CONTROL_PRELOADED,
    CONTROL_ATTACHED,
    CONTROL_RETIRED, /* it could not start, or its memory may be in use after a detach */
};

enum {
    STEERED_BYTES = 64 * 1024,
    CONTROL_STACK_BYTES = 64 * 1024,
};

struct control {
    uint32_t mode;
    /* These two return 0 or -errno, and -EAGAIN while the loader is changing its list. */
    int64_t (*steer)(const struct steering_request *);
    int64_t (*attach)(const struct attach_request *);
    int64_t (*unmap)(const struct address_range *, uint64_t count);
    int32_t (*find_tls_offset)(void);
    struct address_range zeroed; /* the variables that an attach clears first */
    const char *code_start;
    const char *code_end;
    const char *system_call;   /* makes one, and returns */
    const char *signal_return; /* calls rt_sigreturn */
    const char *continuation;  /* just after its system call instruction */
    const char *continuation_end;
    char *stack; /* CONTROL_STACK_BYTES for the entries to run on */

    struct loaded_module *modules; /* newest first; safe to walk from any thread */
    const struct known_catalog_entry *catalogs;
    const struct profile_header *header;
    const char *const *environment; /* the helper's */
    const char *selectors;          /* that the run began with, as wishes_join() gives them */
    char *steered;                  /* those that were added since, in STEERED_BYTES */
    uint32_t selection;
    uint32_t next_function_id;
    /* Counts the starts and the ends of the loader's hook. So it is odd while `modules` is
     * changing, and a copy of that is out of date once this differs from what it was before the
     * copy. */
    uint32_t loader_events;
    int32_t tls_offset;
};

#endif
#endif
