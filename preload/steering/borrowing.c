#include "preload/steering/borrowing.h"

#include "runtime/inside/system/syscall.h"

#include <inttypes.h>
#include <linux/rseq.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    GET_RSEQ_CONFIGURATION = 0x420f,
};

struct borrowing_aids borrowing_aids_of(const struct control *control)
{
    return (struct borrowing_aids){(uintptr_t)control->system_call,
                                   (uintptr_t)control->signal_return,
                                   (uintptr_t)control->stack + CONTROL_STACK_BYTES};
}

/* The kernel would abort a restartable sequence when the thread goes on, but forgets about it once
 * the thread has run elsewhere. */
static void abort_sequence(const struct remote *remote, struct thread *thread)
{
    struct {
        uint64_t address;
        uint32_t rest[4];
    } configuration = {0};
    uint64_t current = 0;
    struct rseq_cs sequence = {0};
    SYSTEM_CALL(SYS_ptrace, GET_RSEQ_CONFIGURATION, thread->id, sizeof configuration,
                &configuration);
    if (configuration.address)
        remote_peek(remote, configuration.address + offsetof(struct rseq, rseq_cs), &current,
                    sizeof current);
    if (current)
        remote_peek(remote, current, &sequence, sizeof sequence);
    if (registers_pc(&thread->registers) - sequence.start_ip < sequence.post_commit_offset)
        registers_set_pc(&thread->registers, sequence.abort_ip);
}

static bool write_frame(struct borrowed *borrowed)
{
    struct remote *remote = borrowed->threads->remote;
    const struct thread *thread = borrowed->thread;
    byte_array bytes = {0};
    struct saved_thread saved = {thread->id, thread->registers, borrowed->signal_mask};
    waits_restart_by_hand(&saved.registers);
    const uintptr_t own_top = registers_stack(&thread->registers) - RED_ZONE_BYTES;
    const uintptr_t top = borrowed->aids.stack_top ? borrowed->aids.stack_top : own_top;
    borrowed->frame = signal_frame_build(&bytes, &saved, top, borrowed->aids.signal_return);
    bool is_written = borrowed->frame != 0;
    /* A coroutine's stack may be smaller than this, with the program's data below it. */
    if (is_written && top == own_top)
        is_written = remote_read(remote, borrowed->frame,
                                 ARRAY_EXTEND(borrowed->covered, bytes.count), bytes.count);
    is_written = is_written && remote_write(remote, borrowed->frame, bytes.items, bytes.count);
    free(bytes.items);
    return is_written;
}

static struct registers registers_at(const struct borrowed *borrowed, uintptr_t code)
{
    struct registers registers = borrowed->thread->registers;
    registers_enter(&registers, code, borrowed->frame, borrowed->aids.signal_return);
    return registers;
}

/* Leaves it about to restore itself. `pending_call` is the one that it has already entered. */
static void park(const struct borrowed *borrowed, int64_t pending_call)
{
    struct registers registers = registers_at(borrowed, borrowed->aids.signal_return);
    registers_set_stack(&registers, signal_frame_stack(borrowed->frame));
    registers_set_call_number(&registers, pending_call);
    registers_write(borrowed->thread->id, &registers);
}

static bool is_fault(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGTRAP || signal == SIGSYS;
}

bool borrowing_begin(struct borrowed *borrowed, struct threads *threads, struct borrowing_aids aids)
{
    *borrowed = (struct borrowed){.threads = threads, .aids = aids};
    /* The workers of io_uring are threads too, and never leave the kernel. */
    ARRAY_EACH (thread, threads->all)
        if (!borrowed->thread && thread->state == THREAD_STOPPED &&
            registers_pc(&thread->registers) && registers_are_native(&thread->registers))
            borrowed->thread = thread;
    if (!borrowed->thread)
        return false;
    abort_sequence(threads->remote, borrowed->thread);
    borrowed->signal_mask = threads_signal_mask(borrowed->thread);
    if (!write_frame(borrowed)) {
        free(borrowed->covered.items);
        return false;
    }
    park(borrowed, NO_SYSTEM_CALL);
    /* A fault that is blocked would cost the program its handler. */
    uint64_t blocked = 0;
    for (int signal = 1; signal < NSIG; signal++)
        blocked |= (uint64_t)!is_fault(signal) << (signal - 1);
    blocked |= borrowed->signal_mask;
    ptrace(PTRACE_SETSIGMASK, borrowed->thread->id, sizeof blocked, &blocked);
    return true;
}

void borrowing_end(struct borrowed *borrowed)
{
    const struct thread *thread = borrowed->thread;
    ptrace(PTRACE_SETSIGMASK, thread->id, sizeof borrowed->signal_mask, &borrowed->signal_mask);
    registers_write(thread->id, &thread->registers);
    if (borrowed->covered.count)
        remote_write(borrowed->threads->remote, borrowed->frame, borrowed->covered.items,
                     borrowed->covered.count);
    free(borrowed->covered.items);
}

static bool has_faulted(const struct thread *thread, int signal)
{
    siginfo_t about = {0};
    return is_fault(signal) && ptrace(PTRACE_GETSIGINFO, thread->id, 0, &about) == 0 &&
           about.si_code > 0;
}

static int64_t run(const struct borrowed *borrowed, struct registers registers)
{
    const struct thread *thread = borrowed->thread;
    if (thread->state != THREAD_STOPPED || !registers_write(thread->id, &registers))
        return BORROWING_FAILED;
    int64_t result = BORROWING_FAILED;
    for (long signal = 0;;) {
        ptrace(PTRACE_SYSCALL, thread->id, 0, signal);
        const int status = threads_wait_for(borrowed->threads, borrowed->thread);
        if (!status)
            return BORROWING_FAILED;
        signal = status >> 16 || WSTOPSIG(status) == SYSTEM_CALL_STOP ? 0 : WSTOPSIG(status);
        if (has_faulted(thread, (int)signal)) {
            park(borrowed, NO_SYSTEM_CALL);
            return BORROWING_FAILED;
        }
        if (WSTOPSIG(status) != SYSTEM_CALL_STOP)
            continue;
        registers_read(thread->id, &registers);
        if (registers_stack(&registers) == signal_frame_stack(borrowed->frame))
            break;
        result = registers_call_result(&registers);
    }
    /* A seccomp filter sees the call that replaces it, and every filter allows this one. */
    park(borrowed, SYS_getpid);
    /* libc's way to rt_sigreturn loses the result, but is only used after a system call. */
    if (borrowed->aids.stack_top)
        result = registers_kept_result(&registers);
    return threads_stop_outside_call(borrowed->threads, borrowed->thread) ? result
                                                                          : BORROWING_FAILED;
}

int64_t borrowing_call(struct borrowed *borrowed, uintptr_t function, uint64_t first,
                       uint64_t second)
{
    struct registers registers = registers_at(borrowed, function);
    registers_pass(&registers, first, second);
    return run(borrowed, registers);
}

int64_t borrowing_system_call(struct borrowed *borrowed, int64_t number,
                              const uint64_t arguments[SYSTEM_CALL_ARGUMENTS])
{
    struct registers registers = registers_at(borrowed, borrowed->aids.system_call);
    registers_choose_call(&registers, number);
    for (uint32_t i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
        registers_set_call_argument(&registers, i, arguments[i]);
    return run(borrowed, registers);
}

char *borrowing_describe_failure(const struct remote *remote, int64_t result)
{
    if (result == BORROWING_FAILED)
        return remote_describe_failure(remote);
    if (result == -ENOSYS)
        return xasprintf("process %" PRId32 " cannot open the profile, and handing it over needs "
                         "Linux 5.6 or later; attach as its user, with a folder that it can reach",
                         remote->pid);
    const bool is_forbidden = result == -EACCES || result == -EPERM;
    return xasprintf("process %" PRId32 " could not take the probes in: %s%s", remote->pid,
                     strerror((int)-result),
                     is_forbidden ? "; seccomp, SELinux or W^X confines it" : "");
}

int64_t borrowing_map(struct borrowed *borrowed, size_t size)
{
    return BORROWED_SYSTEM_CALL(borrowed, SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, (uint64_t)-1);
}
