#include "preload/library/helper.h"

#include "config.h"
#include "preload/library/control.h"
#include "preload/library/text.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/mman.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    FIRST_REPLY_BYTES = 256 * 1024,
    PIPE_BYTES = 1024 * 1024,
    LINK_LIMIT = 8,
    SPAWN_STACK_BYTES = 4096,
    /* Room for the helper's own, where they cannot all be closed at once. */
    DESCRIPTORS_TO_FREE = 64,
    USUAL_STACK_BYTES = 8 * 1024 * 1024,
};

static struct {
    const char *path;
    const char *command;
    const char **environment; /* the first entry is kept for the join setting */
} helper;

struct exchange {
    const char **arguments;
    int error_descriptor;
    int reply_ends[2];
    bool needs_profile;
    char *reply;
    size_t reply_size;
    size_t capacity;
};

static const char *beside(const char *path, const char *name)
{
    return name[0] == '/' ? text_copy(name)
                          : text_join(path, (size_t)(text_base_name(path) - path), name);
}

static const char *find_command(const char *library)
{
    static char buffer[PATH_MAX];
    const int64_t length = SYSTEM_CALL(SYS_getcwd, buffer, sizeof buffer - 1);
    if (length > 0) {
        buffer[length - 1] = '/';
        library = beside(buffer, library);
    }
    for (int links = 0; library && links < LINK_LIMIT; links++) {
        const char *candidates[] = {beside(library, "probe"),
                                    beside(library, BINDIR_FROM_LIBDIR "/probe")};
        for (size_t i = 0; i < 2; i++)
            if (candidates[i] && arch_access(candidates[i], X_OK) == 0)
                return candidates[i];
        const int64_t size = arch_readlink(library, buffer, sizeof buffer - 1);
        buffer[size > 0 ? size : 0] = '\0';
        library = size > 0 ? beside(library, buffer) : NULL;
    }
    return NULL;
}

bool helper_prepare_at(const char *probe_command, const char *command, char *const *environment)
{
    size_t count = 0;
    while (environment[count])
        count++;
    helper.path = probe_command;
    helper.command = command;
    helper.environment = text_allocate((count + 3) * sizeof *helper.environment);
    control_block.environment = helper.environment;
    if (!helper.environment)
        return false;
    const char **next = helper.environment;
    *next++ = HELPER_VARIABLE "=1";
    *next++ = HELPER_VARIABLE "=1";
    for (size_t i = 0; i < count; i++)
        if (helper_needs_setting(environment[i]) && !(*next++ = text_copy(environment[i])))
            return false;
    return true;
}

const char *helper_prepare(const char *library_path, const char *command, char *const *environment)
{
    return helper_prepare_at(find_command(library_path), command, environment) ? helper.path : NULL;
}

void helper_join(const char *join_setting)
{
    helper.environment[0] = join_setting;
}

static void become_helper(void *argument)
{
    const struct exchange *exchange = argument;
    if (arch_dup2(exchange->reply_ends[1], STDOUT_FILENO) < 0)
        return;
    SYSTEM_CALL(SYS_close, STDERR_FILENO);
    SYSTEM_CALL(SYS_execve, helper.path, exchange->arguments, helper.environment);
}

/* Only the errand's own limits and signals change. */
static void set_own_limits(void)
{
    static const struct {
        int resource;
        rlim_t wanted;
    } limits[] = {{RLIMIT_AS, RLIM_INFINITY},        {RLIMIT_DATA, RLIM_INFINITY},
                  {RLIMIT_NOFILE, RLIM_INFINITY},    {RLIMIT_CPU, RLIM_INFINITY},
                  {RLIMIT_STACK, USUAL_STACK_BYTES}, {RLIMIT_CORE, 0}};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        struct rlimit limit = {0};
        if (SYSTEM_CALL(SYS_getrlimit, limits[i].resource, &limit) < 0)
            continue;
        limit.rlim_cur = limits[i].wanted < limit.rlim_max ? limits[i].wanted : limit.rlim_max;
        SYSTEM_CALL(SYS_setrlimit, limits[i].resource, &limit);
    }
    /* A child that is reaped this way does not add to the program's RUSAGE_CHILDREN. */
    const uintptr_t ignore[4] = {(uintptr_t)SIG_IGN};
    SYSTEM_CALL(SYS_rt_sigaction, SIGCHLD, ignore, NULL, sizeof(uint64_t));
}

static void read_reply(struct exchange *exchange, int descriptor)
{
    for (;;) {
        if (exchange->reply_size == exchange->capacity) {
            const int64_t moved = SYSTEM_CALL(SYS_mremap, exchange->reply, exchange->capacity,
                                              2 * exchange->capacity, MREMAP_MAYMOVE);
            if (moved < 0)
                return;
            exchange->reply = (char *)moved;
            exchange->capacity *= 2;
            SYSTEM_CALL(SYS_madvise, moved, exchange->capacity, MADV_HUGEPAGE);
        }
        const int64_t got =
            SYSTEM_CALL(SYS_read, descriptor, exchange->reply + exchange->reply_size,
                        exchange->capacity - exchange->reply_size);
        if (got <= 0)
            return;
        exchange->reply_size += (size_t)got;
    }
}

/* Of the errand's copies of the program's descriptors, only standard error is left. So the helper
 * can write to no other, and has room however many the program uses. */
static void drop_descriptors(int error_descriptor)
{
    if (arch_dup2(error_descriptor, HELPER_ERROR_DESCRIPTOR) < 0)
        SYSTEM_CALL(SYS_close, HELPER_ERROR_DESCRIPTOR);
    else
        SYSTEM_CALL(SYS_fcntl, HELPER_ERROR_DESCRIPTOR, F_SETFD, 0);
    for (int descriptor = 0; descriptor < HELPER_ERROR_DESCRIPTOR; descriptor++)
        SYSTEM_CALL(SYS_close, descriptor);
    /* A filter that is older than close_range() may kill for it. */
    if (SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) == 0 &&
        SYSTEM_CALL(SYS_close_range, HELPER_ERROR_DESCRIPTOR + 1, ~0U, 0) == 0)
        return;
    for (int descriptor = HELPER_ERROR_DESCRIPTOR + 1; descriptor < DESCRIPTORS_TO_FREE;
         descriptor++)
        SYSTEM_CALL(SYS_close, descriptor);
}

/* Standard input is the profile's copy, or closed. The pipe lies above the helper's descriptors. */
static bool open_channels(struct exchange *exchange)
{
    const int64_t copy = exchange->needs_profile ? store_copy_if_unreachable() : -1;
    if (copy >= 0 &&
        (arch_dup2(copy, STDIN_FILENO) < 0 || SYSTEM_CALL(SYS_fcntl, STDIN_FILENO, F_SETFD, 0) < 0))
        return false;
    int ends[2] = {-1, -1};
    if (SYSTEM_CALL(SYS_pipe2, ends, O_CLOEXEC) < 0)
        return false;
    SYSTEM_CALL(SYS_fcntl, ends[1], F_SETPIPE_SZ, PIPE_BYTES);
    for (int i = 0; i < 2; i++) {
        exchange->reply_ends[i] =
            (int)SYSTEM_CALL(SYS_fcntl, ends[i], F_DUPFD_CLOEXEC, HELPER_ERROR_DESCRIPTOR + 1);
        SYSTEM_CALL(SYS_close, ends[i]);
    }
    return exchange->reply_ends[0] >= 0 && exchange->reply_ends[1] >= 0;
}

static int64_t exchange_errand(void *argument)
{
    struct exchange *exchange = argument;
    set_own_limits();
    drop_descriptors(exchange->error_descriptor);
    if (!open_channels(exchange))
        return -EMFILE;
    _Alignas(16) char stack[SPAWN_STACK_BYTES];
    const int64_t child =
        arch_clone(CLONE_VM | CLONE_VFORK | SIGCHLD, stack + sizeof stack, become_helper, exchange);
    SYSTEM_CALL(SYS_close, exchange->reply_ends[1]);
    if (child < 0)
        return child;
    read_reply(exchange, exchange->reply_ends[0]);
    SYSTEM_CALL(SYS_close, exchange->reply_ends[0]);
    SYSTEM_CALL(SYS_wait4, child, NULL, 0, NULL);
    return 0;
}

static uint64_t own_build(void)
{
    extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
    const char *base = (const char *)&__ehdr_start;
    const ElfW(Phdr) *segment = (const void *)(base + __ehdr_start.e_phoff);
    uint64_t build = 0;
    for (const ElfW(Phdr) *end = segment + __ehdr_start.e_phnum; segment < end; segment++) {
        for (size_t at = 0; segment->p_type == PT_NOTE && at < segment->p_filesz;) {
            const ElfW(Nhdr) *note = (const void *)(base + segment->p_vaddr + at);
            const char *text =
                (const char *)(note + 1) + round_up(note->n_namesz, sizeof(uint32_t));
            if (note->n_type == NT_GNU_BUILD_ID)
                memcpy(&build, text, sizeof build);
            at += (size_t)(text - (const char *)note) + round_up(note->n_descsz, sizeof(uint32_t));
        }
    }
    return build;
}

/* NULL if the reply breaks off before it. */
static const struct message *last_message(const struct exchange *exchange)
{
    const char *end = exchange->reply + exchange->reply_size;
    const struct message *message = (const void *)exchange->reply;
    while ((const char *)(message + 1) <= end && !message_is_last(message))
        message = message->size < exchange->reply_size ? message_next(message) : (const void *)end;
    return (const char *)(message + 1) <= end ? message : NULL;
}

static void explain_failure(const struct helper_request *request, const struct message *last)
{
    if (!request->consequence || (last && last->tag != REFUSED_OTHER_BUILD))
        return;
    const char *problem =
        last ? " is of another build than libprobe.so"
        : system_may_start_tasks()
            ? " failed, or cannot run within this process's limits"
            : " cannot be run from outside the PID namespace of this process's children";
    text_warn(request->error_descriptor, helper.path, problem, request->consequence);
}

const struct message *helper_run(const struct helper_request *request)
{
    const size_t arguments_size =
        (ARGUMENT_MODULES + 2 * request->module_count + 1) * sizeof(char *);
    struct exchange exchange = {.arguments = system_map(arguments_size),
                                .error_descriptor = request->error_descriptor,
                                .needs_profile = text_starts_with(request->verb, VERB_FINISH),
                                .reply = system_map(FIRST_REPLY_BYTES),
                                .capacity = FIRST_REPLY_BYTES};
    if (exchange.arguments && exchange.reply) {
        char numbers[5][HEX_TEXT_BYTES];
        const char *const fixed[ARGUMENT_MODULES] = {
            [ARGUMENT_PROGRAM] = helper.path,
            [ARGUMENT_FLAG] = HELPER_FLAG,
            [ARGUMENT_BUILD] = text_hex(own_build(), numbers[4]),
            [ARGUMENT_VERB] = request->verb,
            [ARGUMENT_PID] = text_hex((uint64_t)system_process_id(), numbers[0]),
            [ARGUMENT_COMMAND] = helper.command,
            [ARGUMENT_TLS_OFFSET] = text_hex((uint32_t)control_block.tls_offset, numbers[1]),
            [ARGUMENT_FIRST_ID] = text_hex(control_block.next_function_id, numbers[2]),
            [ARGUMENT_CLOCK] =
                text_hex(store_header() ? store_header()->clock_source : 0, numbers[3]),
            [ARGUMENT_IS_PAUSED] = control_block.selection == SELECTION_PAUSED ? "1" : "0",
            [ARGUMENT_STEERED] = control_block.steered,
        };
        memcpy(exchange.arguments, fixed, sizeof fixed);
        for (uint32_t i = 0; i < 2 * request->module_count; i++)
            exchange.arguments[ARGUMENT_MODULES + i] = request->module_arguments[i];
        system_errand(exchange_errand, &exchange);
    }
    if (exchange.arguments)
        system_unmap(exchange.arguments, arguments_size);
    const struct message *last = exchange.reply ? last_message(&exchange) : NULL;
    const bool is_done = last && last->type == MESSAGE_END;
    if (!is_done)
        explain_failure(request, last);
    const size_t kept = is_done ? round_up(exchange.reply_size, PAGE_BYTES) : 0;
    if (exchange.reply && kept < exchange.capacity)
        system_unmap(exchange.reply + kept, exchange.capacity - kept);
    return kept ? (const void *)exchange.reply : NULL;
}
