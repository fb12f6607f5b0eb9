/* What it takes to load the library into a process. */
#include "preload/steering/arch/arch.h"
#include "runtime/support/procfs.h"

#include <elf.h>
#include <string.h>

enum {
    TCB_SELF_WORD = 2
};

const uint8_t *arch_find_system_call(const uint8_t *code, size_t size)
{
    static const uint8_t system_call[] = {0x0f, 0x05, 0xc3}; /* syscall; ret */
    return memmem(code, size, system_call, sizeof system_call);
}

const uint8_t *arch_find_signal_return(const uint8_t *code, size_t size)
{
    /* mov eax or rax, SYS_rt_sigreturn; syscall */
    static const uint8_t short_return[] = {0xb8, 0x0f, 0, 0, 0, 0x0f, 0x05};
    static const uint8_t long_return[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    const uint8_t *found = memmem(code, size, long_return, sizeof long_return);
    return found ? found : memmem(code, size, short_return, sizeof short_return);
}

const char *arch_find_obstacle(int32_t thread)
{
    char *features = procfs_field(thread, "status", "x86_Thread_features");
    const bool has_shadow_stack = features && strstr(features, "shstk");
    free(features);
    return has_shadow_stack ? "it has a shadow stack; start it without one" : NULL;
}

bool arch_is_glibc_control_block(const uint64_t words[CONTROL_BLOCK_WORDS],
                                 uintptr_t thread_pointer)
{
    return thread_pointer && words[0] == thread_pointer && words[TCB_SELF_WORD] == thread_pointer;
}

enum relocation_kind arch_relocation_kind(uint64_t type)
{
    switch (type) {
    case R_X86_64_RELATIVE:
        return RELOCATION_RELATIVE;
    case R_X86_64_IRELATIVE:
        return RELOCATION_RESOLVED;
    case R_X86_64_GLOB_DAT:
        return RELOCATION_SYMBOL;
    case R_X86_64_TPOFF64:
        return RELOCATION_THREAD_OFFSET;
    default:
        return RELOCATION_OTHER;
    }
}
