/* The note that leads to struct control. */
#include "preload/library/interface/control.h"

    .section .note.libprobe, "a", @note
    .p2align 2
    .long 2f - 1f, 4, 1
1:  .asciz CONTROL_NOTE
2:  .p2align 2
    .long control_block - .

    .section .note.GNU-stack, "", @progbits
