#include "preload/steering/arch/arch.h"

#include <cpuid.h>
#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
    CONTEXT_HAS_XSAVE_AND_SS = 7, /* all the flags that there are */
    VECTOR_STATE_REACH = 1024,
    XSAVE_ALIGNMENT = 64,
    XSAVE_LIMIT = 32 * 1024,
    XSAVE_NOTES = 464,   /* ptrace has the features here, and a signal frame its description */
    XSAVE_PRESENT = 512, /* the features that are in use */
    XSAVE_LEAF = 0xd,
    FEATURE_TILES = 18, /* which a thread has no room for until it has asked */
};

/* The stack pointer is aligned as at a function's entry, and the xsave area follows. */
struct signal_frame {
    uint64_t padding;
    uint64_t return_address;
    ucontext_t context;
};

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

uintptr_t signal_frame_build(byte_array *bytes, const struct saved_thread *saved, uintptr_t top,
                             uintptr_t signal_return)
{
    bytes_append(bytes, NULL, sizeof(struct signal_frame), 1);
    const uint32_t vectors = bytes_append(bytes, NULL, 0, XSAVE_ALIGNMENT);
    if (!add_vector_state(bytes, saved->id))
        return 0;
    const uintptr_t address = (top - bytes->count) & ~(uintptr_t)(XSAVE_ALIGNMENT - 1);
    struct signal_frame *frame = (void *)bytes->items;
    frame->return_address = signal_return;
    fill_context(&frame->context, saved->registers.user, saved->signal_mask);
    frame->context.uc_mcontext.fpregs = (fpregset_t)(address + vectors);
    return address;
}

uintptr_t signal_frame_stack(uintptr_t frame)
{
    return frame + offsetof(struct signal_frame, context);
}

bool signal_frame_recognise(const void *bytes, uintptr_t address, struct interrupted *found)
{
    const ucontext_t *context = bytes;
    const greg_t *registers = context->uc_mcontext.gregs;
    /* The kernel's points at the vector state just above it, which a copy does not. */
    if (context->uc_flags > CONTEXT_HAS_XSAVE_AND_SS || context->uc_link ||
        (uint16_t)registers[REG_CSGSFS] != USER_CODE_SEGMENT ||
        (uintptr_t)context->uc_mcontext.fpregs - address - SIGNAL_FRAME_BYTES >= VECTOR_STATE_REACH)
        return false;
    *found = (struct interrupted){.pc = (uintptr_t)registers[REG_RIP],
                                  .pc_address =
                                      address + offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]),
                                  .stack = (uintptr_t)registers[REG_RSP],
                                  .alternate_stack = context->uc_stack};
    memcpy(&found->signal_mask, &context->uc_sigmask, sizeof found->signal_mask);
    return true;
}
