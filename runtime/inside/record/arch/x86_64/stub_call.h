/* runtime/inside/record/arch/arch.h for x86-64. Include that.
 *
 * The slow path keeps every register and not the flags. After a hook, ZF is clear if the stub is to
 * jump to r11. */
#ifndef RUNTIME_INSIDE_RECORD_ARCH_X86_64_STUB_CALL_H
#define RUNTIME_INSIDE_RECORD_ARCH_X86_64_STUB_CALL_H

enum {
    LONGEST_CALL = 7,
    DIRECT_CALL_BYTES = 5,
};

struct stub_call {
    uint64_t frame_pointer; /* rbp */
    uint64_t operand;       /* rax */
    uint64_t arguments[6];  /* rdi, rsi, rdx, rcx, r8, r9 */
    uint64_t r10;
    uint64_t r11;
    uint64_t stub_address;
    uint64_t request;
};

static inline const uint64_t *stub_call_stack(const struct stub_call *call)
{
    return &call->request + 1 + ((uint32_t)call->request >> SLOW_DEPTH_SHIFT);
}

/* A stub that uses rax has saved it first, below the red zone. */
static inline const uint64_t *stub_call_result(const struct stub_call *call)
{
    const uint64_t *saved = stub_call_stack(call) - RED_ZONE_BYTES / sizeof *saved - 1;
    return saved == &call->request ? &call->operand : saved;
}

static inline uint64_t stub_call_key(const struct stub_call *call)
{
    return call->arguments[1];
}

static inline uint64_t stub_call_category(const struct stub_call *call)
{
    return call->arguments[0];
}

static inline void stub_call_divert(struct stub_call *call, uintptr_t function)
{
    call->r11 = function;
}

static inline uintptr_t arch_return_address(const uint64_t *stack_pointer)
{
    return *stack_pointer;
}

static inline bool arch_ends_in_direct_call(const uint8_t *end, uint32_t available)
{
    return available >= DIRECT_CALL_BYTES && end[-DIRECT_CALL_BYTES] == 0xe8;
}

static inline uintptr_t arch_direct_call_target(const uint8_t *end)
{
    int32_t displacement = 0;
    __builtin_memcpy(&displacement, end - sizeof displacement, sizeof displacement);
    return (uintptr_t)end + (uintptr_t)(intptr_t)displacement;
}

static inline bool arch_ends_in_call(const uint8_t *end, uint32_t available)
{
    if (arch_ends_in_direct_call(end, available))
        return true;
    for (uint32_t length = 2; length <= LONGEST_CALL && length <= available; length++)
        if (*(end - length) == 0xff && (*(end - length + 1) & 0x38) == 0x10)
            return true;
    return false;
}

#endif
