#include "preload/steering/threads.h"

#include "preload/steering/places.h"
#include "runtime/inside/system/system.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_PATIENCE_NS = 20 * 1000 * 1000,
    /* A first thread that ends before the others tells nobody. */
    POLL_NS = 5 * 1000 * 1000,
    SUSPENSION_NS = 200 * 1000 * 1000,
    STALL_US = 20 * 1000,
    EXEC_SECONDS = 5,
};

/* For the handler of SIGALRM. */
static struct threads *being_seized;
static volatile sig_atomic_t has_made_progress;

static struct thread *find(const struct threads *threads, int32_t id)
{
    ARRAY_EACH (thread, threads->all)
        if (thread->id == id)
            return thread;
    return NULL;
}

static void list_new_threads(struct threads *threads)
{
    id_array ids = procfs_threads(threads->remote->pid);
    ARRAY_EACH (id, ids) {
        struct thread *known = find(threads, *id);
        if (!known)
            ARRAY_PUSH(threads->all, (struct thread){.id = *id});
        else if (known->state == THREAD_ENDED && !procfs_has_ended(*id) &&
                 !remote_is_gone(threads->remote))
            *known = (struct thread){.id = *id}; /* a new one has its id */
    }
    free(ids.items);
}

static uint32_t count_in(const struct threads *threads, enum thread_state state)
{
    uint32_t count = 0;
    ARRAY_EACH (thread, threads->all)
        count += thread->state == state;
    return count;
}

/* A thread that has been let go would otherwise take the processor while others are still held. */
static void take_precedence(bool takes)
{
    sched_setscheduler(0, takes ? SCHED_FIFO : SCHED_OTHER, &(struct sched_param){takes});
}

/* PTRACE_SEIZE waits for an exec, and that for the threads that it has killed to be reaped by their
 * tracer. The call is restarted after any signal, so only a handler can do that. */
static void reap_if_stalled(int signal)
{
    (void)signal;
    const int error = errno;
    for (uint32_t i = 0; !has_made_progress && i < being_seized->all.count; i++) {
        struct thread *thread = &being_seized->all.items[i];
        siginfo_t event = {0};
        waitid(P_PID, (id_t)thread->id, &event, WEXITED | WNOHANG | WNOWAIT | __WALL);
        if (event.si_pid && event.si_code != CLD_TRAPPED && waitpid(thread->id, NULL, __WALL) > 0)
            thread->state = THREAD_ENDED;
    }
    has_made_progress = false;
    errno = error;
}

/* NULL ends it. */
static void watch_for_stall(struct threads *threads)
{
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    const struct timeval period = {.tv_usec = threads ? STALL_US : 0};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    being_seized = threads;
    if (!threads)
        return;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = reap_if_stalled, .sa_flags = SA_RESTART},
              NULL);
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);
}

static char *interrupt_free_threads(struct threads *threads)
{
    if (!threads->stopped_at_ns) {
        ARRAY_EACH (thread, threads->all)
            if (thread->state == THREAD_FREE)
                thread->wait = waits_observe(thread->id);
        take_precedence(true);
        threads->stopped_at_ns = waits_now_ns();
    }
    ARRAY_EACH (thread, threads->all) {
        if (thread->state != THREAD_FREE)
            continue;
        has_made_progress = true;
        if (ptrace(PTRACE_SEIZE, thread->id, 0, PTRACE_O_TRACESYSGOOD) == 0) {
            waits_check_before_stop(thread->id, &thread->wait);
            ptrace(PTRACE_INTERRUPT, thread->id, 0, 0);
            thread->state = THREAD_STOPPING;
        } else if (errno == ESRCH || procfs_has_ended(thread->id)) {
            thread->state = THREAD_ENDED;
        } else {
            return remote_explain_refusal(threads->remote->pid, thread->id);
        }
    }
    return NULL;
}

static void take_event(const struct threads *threads, int32_t id, int status)
{
    struct thread *thread = find(threads, id);
    if (!thread)
        return;
    if (!WIFSTOPPED(status)) {
        thread->state = THREAD_ENDED;
    } else if (status >> 16 == PTRACE_EVENT_STOP) {
        registers_read(id, &thread->registers);
        waits_check_after_stop(id, &thread->wait);
        thread->state = THREAD_STOPPED;
        thread->is_suspended = WSTOPSIG(status) != SIGTRAP;
        thread->is_moved = thread->is_cleared = false;
    } else {
        /* A signal came first. It is delivered, and the thread stops where its handler begins. */
        ptrace(PTRACE_INTERRUPT, id, 0, 0);
        ptrace(PTRACE_CONT, id, 0, (long)WSTOPSIG(status));
    }
}

/* Returns false once no thread has stopped for that long. */
static bool wait_for_stops(struct threads *threads, int64_t patience_ns)
{
    int64_t deadline_ns = waits_now_ns() + patience_ns;
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    while (count_in(threads, THREAD_STOPPING)) {
        int status = 0;
        const pid_t id = waitpid(-1, &status, __WALL | WNOHANG);
        if (id > 0) {
            take_event(threads, id, status);
            deadline_ns = waits_now_ns() + patience_ns;
        } else if (waits_now_ns() > deadline_ns) {
            return false;
        } else if (sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = POLL_NS}) < 0) {
            ARRAY_EACH (thread, threads->all)
                if (thread->state == THREAD_STOPPING &&
                    (id < 0 || procfs_has_ended(thread->id) || remote_is_gone(threads->remote)))
                    thread->state = THREAD_ENDED;
        }
    }
    return true;
}

static void note_suspension(struct threads *threads)
{
    bool is_suspended = false;
    ARRAY_EACH (thread, threads->all)
        is_suspended |= thread->state == THREAD_STOPPED && thread->is_suspended;
    if (!is_suspended || !threads->suspended_at_ns)
        threads->suspended_at_ns = is_suspended ? waits_now_ns() : 0;
}

bool threads_stay_suspended(const struct threads *threads)
{
    return threads->suspended_at_ns && waits_now_ns() - threads->suspended_at_ns > SUSPENSION_NS;
}

char *threads_stop(struct threads *threads, int64_t deadline_ns)
{
    list_new_threads(threads);
    for (int64_t patience = FIRST_PATIENCE_NS;
         count_in(threads, THREAD_FREE) + count_in(threads, THREAD_STOPPING);
         list_new_threads(threads)) {
        if (remote_is_gone(threads->remote))
            break;
        watch_for_stall(threads);
        char *problem = interrupt_free_threads(threads);
        watch_for_stall(NULL);
        if (!wait_for_stops(threads, patience)) {
            threads_release_all(threads);
            patience *= 2;
            if (!wait_for_stops(threads, deadline_ns - waits_now_ns()) && !problem)
                problem = xasprintf("a thread of process %" PRId32 " is in a wait that cannot be "
                                    "interrupted, such as for a disk or a vfork child; try again",
                                    threads->remote->pid);
        }
        if (problem)
            return problem;
    }
    note_suspension(threads);
    return count_in(threads, THREAD_STOPPED) && !remote_is_gone(threads->remote)
               ? NULL
               : remote_describe_failure(threads->remote);
}

void threads_release(struct threads *threads, struct thread *thread)
{
    if (thread->state != THREAD_STOPPED)
        return;
    const bool goes_on = !remote_is_gone(threads->remote) &&
                         waits_continue(threads->remote, threads->control, thread->id,
                                        thread->wait.ns, &thread->registers);
    if (goes_on || thread->is_moved)
        registers_write(thread->id, &thread->registers);
    const int64_t pause = threads->stopped_at_ns ? waits_now_ns() - threads->stopped_at_ns : 0;
    if (pause > threads->longest_pause_ns)
        threads->longest_pause_ns = pause;
    /* One that is being killed has left its stop, and must be waited for. */
    thread->state = ptrace(PTRACE_DETACH, thread->id, 0, 0) == 0 ? THREAD_FREE : THREAD_STOPPING;
    thread->wait = (struct wait_start){0};
}

void threads_release_all(struct threads *threads)
{
    ARRAY_EACH (thread, threads->all)
        threads_release(threads, thread);
    take_precedence(false);
    threads->stopped_at_ns = 0;
}

/* A thread that was seized just before its exec is still traced, under the first one's id, and the
 * exec cannot end until the others are reaped. */
static void release_new_program(int32_t pid)
{
    const int64_t deadline_ns = waits_deadline_ns(EXEC_SECONDS);
    int status = 0;
    for (pid_t id = 0; id >= 0 && waits_now_ns() < deadline_ns;) {
        id = waitpid(-1, &status, __WALL | WNOHANG);
        if (id > 0 && WIFSTOPPED(status))
            ptrace(PTRACE_DETACH, id, 0, (long)(status >> 16 ? 0 : WSTOPSIG(status)));
        if (id != 0)
            continue;
        ptrace(PTRACE_INTERRUPT, pid, 0, 0);
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
}

void threads_free(struct threads *threads, int64_t *pause_ns)
{
    threads_release_all(threads);
    wait_for_stops(threads, FIRST_PATIENCE_NS);
    threads_release_all(threads);
    if (remote_is_gone(threads->remote))
        release_new_program(threads->remote->pid);
    free(threads->all.items);
    if (threads->longest_pause_ns > *pause_ns)
        *pause_ns = threads->longest_pause_ns;
}

int threads_wait_for(struct threads *threads, struct thread *thread)
{
    for (;;) {
        int status = 0;
        const pid_t id = waitpid(-1, &status, __WALL);
        if (id == thread->id && WIFSTOPPED(status))
            return status;
        if (id < 0)
            thread->state = THREAD_ENDED;
        else
            take_event(threads, id, status);
        if (thread->state == THREAD_ENDED)
            return 0;
    }
}

bool threads_stop_outside_call(struct threads *threads, struct thread *thread)
{
    for (long signal = 0;;) {
        ptrace(PTRACE_INTERRUPT, thread->id, 0, 0);
        ptrace(PTRACE_CONT, thread->id, 0, signal);
        const int status = threads_wait_for(threads, thread);
        if (!status || status >> 16 == PTRACE_EVENT_STOP)
            return status;
        signal = WSTOPSIG(status);
    }
}

/* The C library's masks differ, as they hold the faults too. */
static bool is_in_step(const struct threads *threads, const struct thread *thread)
{
    const uint64_t unblockable = system_signal_bit(SIGKILL) | system_signal_bit(SIGSTOP);
    return places_is_in_library(threads->control, registers_pc(&thread->registers)) &&
           (threads_signal_mask(thread) | unblockable) == system_outside_signals();
}

/* It has entered the call, and will do so again when it goes on. */
static void take_back_call(struct thread *thread)
{
    struct registers *registers = &thread->registers;
    const int64_t number = registers_call_number(registers);
    registers_set_call_number(registers, NO_SYSTEM_CALL);
    registers_choose_call(registers, number);
    registers_set_pc(registers, registers_pc(registers) - SYSTEM_CALL_BYTES);
    registers_write(thread->id, registers);
}

void threads_finish_step(struct threads *threads, struct thread *thread)
{
    if (!is_in_step(threads, thread))
        return;
    /* A step ends with a system call: the one that restores the mask, or else the process's exit.
     */
    long signal = 0;
    do {
        ptrace(PTRACE_SYSCALL, thread->id, 0, signal);
        const int status = threads_wait_for(threads, thread);
        if (!status)
            return;
        const bool is_at_call = WSTOPSIG(status) == SYSTEM_CALL_STOP;
        signal = status >> 16 || is_at_call ? 0 : WSTOPSIG(status);
        registers_read(thread->id, &thread->registers);
        if (is_at_call && !places_is_in_library(threads->control, registers_pc(&thread->registers)))
            take_back_call(thread);
    } while (signal || is_in_step(threads, thread));
    if (threads_stop_outside_call(threads, thread))
        registers_read(thread->id, &thread->registers);
}

uint64_t threads_signal_mask(const struct thread *thread)
{
    uint64_t mask = 0;
    ptrace(PTRACE_GETSIGMASK, thread->id, sizeof mask, &mask);
    return mask;
}
