/* preload/steering/arch/arch.h for x86-64. Include that. */
#ifndef PRELOAD_STEERING_ARCH_X86_64_LAYOUTS_H
#define PRELOAD_STEERING_ARCH_X86_64_LAYOUTS_H

#include <sys/user.h>
#include <ucontext.h>

struct registers {
    struct user_regs_struct user;
};

enum {
    SYSTEM_CALL_BYTES = 2,
    SIGNAL_FRAME_ALIGNMENT = 16,
    SIGNAL_FRAME_BYTES = offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t),
    /* The end of tcbhead_t's __glibc_unused2. */
    GLIBC_SPARE_OFFSET = 0x240,
    USER_CODE_SEGMENT = 0x33,
};

#define ARCH_TIMED_CALLS {SYS_epoll_wait, 3, true},

#endif
