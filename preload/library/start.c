/* libprobe.so's constructor. It runs before any other, libc's included:
 * there is one thread, no code of the program has run, and getenv() does not work yet. */
#include "preload/library/start.h"

#include "patcher/inside/live/arena.h"
#include "preload/library/control.h"
#include "preload/library/exec.h"
#include "preload/library/finish.h"
#include "preload/library/helper.h"
#include "preload/library/libc/libc.h"
#include "preload/library/modules.h"
#include "preload/library/presence.h"
#include "preload/library/text.h"
#include "preload/library/unwinders.h"
#include "runtime/inside/record/calibration.h"
#include "runtime/inside/record/interruption.h"
#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/peek.h"
#include "runtime/inside/record/process.h"
#include "runtime/inside/record/recording.h"
#include "runtime/inside/record/slow_path.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Under a limit below this, the few megabytes of stubs and rings may be what the program lacks. */
static const rlim_t least_memory_limit = 256 << 20;

static const struct attach_request *attachment;

static uint64_t auxiliary_value(char *const *environment, uint64_t type)
{
    while (*environment)
        environment++;
    /* The loader leaves null words behind when it removes variables. */
    while (!*environment)
        environment++;
    const ElfW(auxv_t) *entry = (const void *)environment;
    while (entry->a_type != AT_NULL && entry->a_type != type)
        entry++;
    return entry->a_un.a_val;
}

static bool is_same_file(const char *left, const char *right)
{
    struct stat first = {0};
    struct stat second = {0};
    return arch_stat(left, &first) == 0 && arch_stat(right, &second) == 0 &&
           first.st_ino == second.st_ino && first.st_dev == second.st_dev;
}

/* By the name that it was started with, unless that is a script's or a descriptor's. */
static const char *find_program(char *const *environment)
{
    static char path[PATH_MAX];
    const char *started_as = (const char *)auxiliary_value(environment, AT_EXECFN);
    /* With no interpreter, the loader was run by hand, and it is what the kernel knows of. */
    if (!auxiliary_value(environment, AT_BASE) ||
        arch_readlink("/proc/self/exe", path, sizeof path - 1) <= 0)
        return started_as;
    if (text_starts_with(started_as, "/dev/fd/") || text_starts_with(started_as, "/proc/"))
        return is_same_file(path, "/proc/self/exe") ? path : "/proc/self/exe";
    return is_same_file(started_as, path) ? started_as : path;
}

static bool is_told_to_stay_out(char *const *environment)
{
    while (*environment && !text_starts_with(*environment, HELPER_VARIABLE "="))
        environment++;
    return *environment;
}

static bool has_other_threads(void)
{
    struct stat tasks = {0};
    arch_stat("/proc/self/task", &tasks);
    return tasks.st_nlink > 3;
}

static void calibrate(const struct image *image, bool is_for_named)
{
    uint8_t *arena = NULL;
    if (arena_load(image, 0, (uintptr_t)slow_path_trampoline, &arena) != COMMIT_DONE)
        return;
    empty_function functions[CALIBRATION_PROBES] = {0};
    const struct image_export *exports = IMAGE_ITEMS(image, exports);
    for (uint32_t i = 0; i < image->exports.count; i++)
        functions[exports[i].id] = (empty_function)((uintptr_t)arena + exports[i].address);
    calibration_run(functions, is_for_named);
    system_unmap(arena, image->arena.count);
}

int32_t start_tls_offset(void)
{
    /* Volatile, or gcc loads half of the offset, with a relocation that binutils 2.44 rejects. */
    const volatile uintptr_t variable = (uintptr_t)&stub_tls;
    return (int32_t)(variable - (uintptr_t)__builtin_thread_pointer());
}

/* Returns false if the store has no room. */
static bool begin_session(const struct session *session, const struct image *calibration,
                          const char *command, const char *library)
{
    control_block.header = store_header();
    store_header()->settings = session->settings;
    helper_join(session->join_setting);
    exec_begin(session->join_setting, text_base_name(library));
    finish_begin(session->is_first);
    if (session->is_under_perf)
        unwinders_keep_arena_files(session->profile_path);
    if (!process_begin(command))
        return false;
    calibrate(calibration, !session->times_all);
    return true;
}

static void begin_measuring(enum control_mode mode)
{
    process_get()->block->latest = clock_read(store_header()->clock_source);
    recording_begin_counting();
    control_block.mode = mode;
}

static void decline(const char *subject, const char *problem)
{
    text_warn(STDERR_FILENO, subject, problem, UNPROBED);
}

static void begin_recording(const struct message *reply, const char *command, const char *library)
{
    const struct session *session = (const void *)(reply + 1);
    if (store_open(session->profile_path, session->inode) != 0) {
        decline(session->profile_path, " cannot be mapped as shared memory");
        return;
    }
    presence_begin(session->profile_path);
    const bool has_room =
        begin_session(session, (const void *)(message_next(reply) + 1), command, library);
    if (has_room) {
        control_block.selection = session->is_paused ? SELECTION_PAUSED : SELECTION_FIRST;
        modules_apply(reply);
        begin_measuring(CONTROL_PRELOADED);
    }
    /* Without the hooks or a process, nothing would tell of it later. */
    if (!has_room && session->is_first)
        finish_report();
}

static bool is_memory_tight(int resource)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    SYSTEM_CALL(SYS_getrlimit, resource, &limit);
    return limit.rlim_cur < least_memory_limit;
}

/* What rules probing out before any memory is taken or any setting is trusted, or NULL. */
static const char *find_obstacle(char *const *environment)
{
    if (auxiliary_value(environment, AT_SECURE))
        return "this process has more privileges than the user who started it";
    const char *kernel_problem = system_kernel_problem();
    if (kernel_problem)
        return kernel_problem;
    if (is_memory_tight(RLIMIT_AS) || is_memory_tight(RLIMIT_DATA))
        return "memory is limited to under 256 MB (ulimit -v or -d)";
    if (has_other_threads())
        return "threads were running before libprobe.so was loaded";
    if (!system_may_start_tasks())
        return "the probe command cannot be run from outside the namespace of this process's "
               "children";
    return NULL;
}

static void start_preloaded(int argc, char **argv, char **environment)
{
    const char *library = modules_own_path();
    if (!library || is_told_to_stay_out(environment))
        return;
    const char *obstacle = find_obstacle(environment);
    if (obstacle) {
        decline("", obstacle);
        return;
    }
    const char *program = find_program(environment);
    const char *command = text_copy(text_base_name(argc > 0 && argv[0] ? argv[0] : program));
    const char *command_path = command ? helper_prepare(library, command, environment) : NULL;
    /* Profiling `probe report` would make a new latest run. */
    if (command_path && is_same_file(program, command_path))
        return;
    if (!command_path) {
        decline(library, " has no probe command beside it");
        return;
    }
    if (libc_in_use()->has_lost_first_place())
        text_warn(STDERR_FILENO, "another library", " was initialised first",
                  "the calls of constructors may be missing");
    peek_begin((uintptr_t)argv);
    control_block.tls_offset = start_tls_offset();
    const struct message *reply = modules_plan_first(program);
    if (reply)
        begin_recording(reply, command, library);
}

__attribute__((constructor)) void start_program(int argc, char **argv, char **environment)
{
    if (control_block.mode != CONTROL_STARTING)
        return;
    start_preloaded(argc, argv, environment);
    if (control_block.mode == CONTROL_STARTING)
        control_block.mode = CONTROL_RETIRED;
}

static int64_t begin_attached(const struct attach_request *request)
{
    const struct session *session = &request->session;
    if (!modules_are_settled())
        return -EAGAIN;
    const int64_t result = store_adopt(request->descriptor, session->profile_path, session->inode);
    if (result < 0)
        return result;
    control_block.tls_offset = start_tls_offset();
    control_block.selectors = request->selectors;
    control_block.catalogs = NULL;
    control_block.selection = SELECTION_PAUSED;
    control_block.next_function_id = FUNCTION_ID_NONE + 1;
    if (!helper_prepare_at(request->probe_command, request->command, request->environment) ||
        !begin_session(session, request->calibration, request->command, "libprobe.so"))
        return -ENOSPC;
    modules_begin_again(request->program);
    begin_measuring(CONTROL_ATTACHED);
    /* A process's perf events would miss the threads that are already there. The sum of those that
     * pass a probe is used instead, as a lower bound. */
    if (request->has_other_threads && lane_current()) {
        counting_end_process();
        lane_current()->recorder->open_threads += session->settings.counters.count > 0;
    }
    attachment = request;
    return 0;
}

int64_t start_attach(const struct attach_request *request)
{
    const int64_t result = begin_attached(request);
    SYSTEM_CALL(SYS_close, request->descriptor);
    if (result < 0)
        system_unmap(request, request->size);
    return result;
}

void start_detach(bool frees_memory)
{
    struct process *process = process_own();
    if (process)
        recording_mark_end(process, PROCESS_EXITED);
    counting_end_process();
    control_block.mode = frees_memory ? CONTROL_IDLE : CONTROL_RETIRED;
    if (!frees_memory)
        return;
    interruption_free_lanes();
    system_unmap(attachment, attachment->size);
}
