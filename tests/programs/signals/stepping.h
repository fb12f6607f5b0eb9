/* The trap flag, which raises SIGTRAP after every instruction. */
#ifndef TESTS_PROGRAMS_SIGNALS_STEPPING_H
#define TESTS_PROGRAMS_SIGNALS_STEPPING_H

/* These move rsp, so they are functions of their own with unwind tables that say so. */
void start_stepping(void);
void stop_stepping(void);
#define FLAGS_FUNCTION(name, change)                                                               \
    __asm__(".pushsection .text; .balign 16; .type " #name ", @function; " #name ":"               \
            ".cfi_startproc; pushfq; .cfi_adjust_cfa_offset 8;" change ", (%rsp);"                 \
            "popfq; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc;"                                 \
            ".size " #name ", . - " #name "; .popsection")
FLAGS_FUNCTION(start_stepping, "orq $0x100");
FLAGS_FUNCTION(stop_stepping, "andq $~0x100");

#endif
