#include "preload/steering/borrowing.h"

#include "runtime/inside/system/syscall.h"

#include <cpuid.h>
#include <elf.h>
#include <inttypes.h>
#include <linux/rseq.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>

enum {
    USER_CODE_SEGMENT = 0x33,
    CONTEXT_HAS_XSAVE_AND_SS = 7,
    XSAVE_ALIGNMENT = 64,
    XSAVE_LIMIT = 32 * 1024,
    XSAVE_NOTES = 464,   /* ptrace has the features here, and a signal frame its description */
    XSAVE_PRESENT = 512, /* the features that are in use */
    XSAVE_LEAF = 0xd,
    FEATURE_TILES = 18, /* which a thread has no room for until it has asked */
    FLAGS_AT_A_CALL = 0x202,
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    GET_RSEQ_CONFIGURATION = 0x420f,
};

/* The stack pointer is aligned as at a function's entry, and the xsave area follows. */
struct signal_frame {
    uint64_t padding;
    uint64_t return_address;
    ucontext_t context;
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
    if (thread->registers.rip - sequence.start_ip < sequence.post_commit_offset)
        thread->registers.rip = sequence.abort_ip;
}

static bool add_vector_state(byte_array *frame, int32_t thread)
{
    static uint8_t state[XSAVE_LIMIT];
    struct iovec space = {state, sizeof state};
    if (ptrace(PTRACE_GETREGSET, thread, NT_X86_XSTATE, &space) != 0)
        return false;
    uint64_t features = 0;
    uint64_t present = 0;
    memcpy(&features, state + XSAVE_NOTES, sizeof features);
    memcpy(&present, state + XSAVE_PRESENT, sizeof present);
    uint32_t size = (uint32_t)space.iov_len;
    uint32_t unused[3];
    if ((features & ~present) >> FEATURE_TILES & 1)
        __get_cpuid_count(XSAVE_LEAF, FEATURE_TILES, unused, &size, unused + 1, unused + 2);
    const struct _fpx_sw_bytes notes = {.magic1 = FP_XSTATE_MAGIC1,
                                        .extended_size = size + (uint32_t)FP_XSTATE_MAGIC2_SIZE,
                                        .xstate_bv = features,
                                        .xstate_size = size};
    memcpy(state + XSAVE_NOTES, &notes, sizeof notes);
    bytes_append(frame, state, size, 1);
    bytes_append(frame, &(uint32_t){FP_XSTATE_MAGIC2}, FP_XSTATE_MAGIC2_SIZE, 1);
    return true;
}

static void fill_context(ucontext_t *context, struct user_regs_struct saved, uint64_t signal_mask)
{
    waits_restart_by_hand(&saved);
    const uint64_t registers[NGREG] = {[REG_R8] = saved.r8,
                                       [REG_R9] = saved.r9,
                                       [REG_R10] = saved.r10,
                                       [REG_R11] = saved.r11,
                                       [REG_R12] = saved.r12,
                                       [REG_R13] = saved.r13,
                                       [REG_R14] = saved.r14,
                                       [REG_R15] = saved.r15,
                                       [REG_RDI] = saved.rdi,
                                       [REG_RSI] = saved.rsi,
                                       [REG_RBP] = saved.rbp,
                                       [REG_RBX] = saved.rbx,
                                       [REG_RDX] = saved.rdx,
                                       [REG_RAX] = saved.rax,
                                       [REG_RCX] = saved.rcx,
                                       [REG_RSP] = saved.rsp,
                                       [REG_EFL] = saved.eflags,
                                       [REG_RIP] = saved.rip,
                                       [REG_CSGSFS] = saved.cs | saved.ss << 48};
    memcpy(context->uc_mcontext.gregs, registers, sizeof registers);
    memcpy(&context->uc_sigmask, &signal_mask, sizeof signal_mask);
    context->uc_flags = CONTEXT_HAS_XSAVE_AND_SS;
    context->uc_stack.ss_flags = -1; /* not valid, so the alternate stack stays what it is */
}

static bool write_frame(struct borrowed *borrowed)
{
    struct remote *remote = borrowed->threads->remote;
    const struct thread *thread = borrowed->thread;
    byte_array bytes = {0};
    bytes_append(&bytes, NULL, sizeof(struct signal_frame), 1);
    const uint32_t vectors = bytes_append(&bytes, NULL, 0, XSAVE_ALIGNMENT);
    bool is_written = add_vector_state(&bytes, thread->id);
    const uintptr_t own_top = thread->registers.rsp - RED_ZONE_BYTES;
    const uintptr_t top = borrowed->aids.stack_top ? borrowed->aids.stack_top : own_top;
    borrowed->frame = (top - bytes.count) & ~(uintptr_t)(XSAVE_ALIGNMENT - 1);
    struct signal_frame *frame = (void *)bytes.items;
    frame->return_address = borrowed->aids.signal_return;
    fill_context(&frame->context, thread->registers, borrowed->signal_mask);
    frame->context.uc_mcontext.fpregs = (fpregset_t)(borrowed->frame + vectors);
    /* A coroutine's stack may be smaller than this, with the program's data below it. */
    if (top == own_top)
        is_written &= remote_read(remote, borrowed->frame,
                                  ARRAY_EXTEND(borrowed->covered, bytes.count), bytes.count);
    is_written = is_written && remote_write(remote, borrowed->frame, bytes.items, bytes.count);
    free(bytes.items);
    return is_written;
}

static struct user_regs_struct registers_at(const struct borrowed *borrowed, uintptr_t code)
{
    struct user_regs_struct registers = borrowed->thread->registers;
    registers.rip = code;
    registers.rsp = borrowed->frame + offsetof(struct signal_frame, return_address);
    registers.eflags = FLAGS_AT_A_CALL;
    registers.orig_rax = (uint64_t)-1; /* there is nothing to restart */
    return registers;
}

/* Leaves it about to restore itself. `pending_call` is the one that it has already entered. */
static void park(const struct borrowed *borrowed, int64_t pending_call)
{
    struct user_regs_struct registers = registers_at(borrowed, borrowed->aids.signal_return);
    registers.rsp += sizeof(uint64_t);
    registers.orig_rax = (uint64_t)pending_call;
    ptrace(PTRACE_SETREGS, borrowed->thread->id, 0, &registers);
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
        if (!borrowed->thread && thread->state == THREAD_STOPPED && thread->registers.rip &&
            thread->registers.cs == USER_CODE_SEGMENT)
            borrowed->thread = thread;
    if (!borrowed->thread)
        return false;
    abort_sequence(threads->remote, borrowed->thread);
    borrowed->signal_mask = threads_signal_mask(borrowed->thread);
    if (!write_frame(borrowed)) {
        free(borrowed->covered.items);
        return false;
    }
    park(borrowed, -1);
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
    ptrace(PTRACE_SETREGS, thread->id, 0, &thread->registers);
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

/* Only a stop outside a system call lets the kernel restart the one that the thread was in. */
static bool stop_outside_call(const struct borrowed *borrowed)
{
    for (long signal = 0;;) {
        ptrace(PTRACE_INTERRUPT, borrowed->thread->id, 0, 0);
        ptrace(PTRACE_CONT, borrowed->thread->id, 0, signal);
        const int status = threads_wait_for(borrowed->threads, borrowed->thread);
        if (!status || status >> 16 == PTRACE_EVENT_STOP)
            return status;
        signal = WSTOPSIG(status);
    }
}

static int64_t run(const struct borrowed *borrowed, struct user_regs_struct registers)
{
    const struct thread *thread = borrowed->thread;
    if (thread->state != THREAD_STOPPED || ptrace(PTRACE_SETREGS, thread->id, 0, &registers) != 0)
        return BORROWING_FAILED;
    const uintptr_t end_stack = registers.rsp + sizeof(uint64_t);
    int64_t result = BORROWING_FAILED;
    for (long signal = 0;;) {
        ptrace(PTRACE_SYSCALL, thread->id, 0, signal);
        const int status = threads_wait_for(borrowed->threads, borrowed->thread);
        if (!status)
            return BORROWING_FAILED;
        signal = status >> 16 || WSTOPSIG(status) == SYSTEM_CALL_STOP ? 0 : WSTOPSIG(status);
        if (has_faulted(thread, (int)signal)) {
            park(borrowed, -1);
            return BORROWING_FAILED;
        }
        if (WSTOPSIG(status) != SYSTEM_CALL_STOP)
            continue;
        ptrace(PTRACE_GETREGS, thread->id, 0, &registers);
        if (registers.rsp == end_stack)
            break;
        result = (int64_t)registers.rax;
    }
    /* A seccomp filter sees the call that replaces it, and every filter allows this one. */
    park(borrowed, SYS_getpid);
    /* libc's way to rt_sigreturn loses rax, but is only used after a system call. */
    if (borrowed->aids.stack_top)
        result = (int64_t)registers.rdi;
    return stop_outside_call(borrowed) ? result : BORROWING_FAILED;
}

int64_t borrowing_call(struct borrowed *borrowed, uintptr_t function, uint64_t first,
                       uint64_t second)
{
    struct user_regs_struct registers = registers_at(borrowed, function);
    registers.rdi = first;
    registers.rsi = second;
    return run(borrowed, registers);
}

int64_t borrowing_system_call(struct borrowed *borrowed, int64_t number,
                              const uint64_t arguments[BORROWING_ARGUMENTS])
{
    struct user_regs_struct registers = registers_at(borrowed, borrowed->aids.system_call);
    registers.rax = (uint64_t)number;
    registers.rdi = arguments[0];
    registers.rsi = arguments[1];
    registers.rdx = arguments[2];
    registers.r10 = arguments[3];
    registers.r8 = arguments[4];
    registers.r9 = arguments[5];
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
