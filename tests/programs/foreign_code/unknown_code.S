/* Two large functions. Only a symbol tells of the second. */
#include "../assembly/macros.inc"

FUNCTION with_frame_entry
        .fill 99999, 1, 0xf8
        ret
END with_frame_entry

FUNCTION without_frame_entry, 16, 0
        .fill 299999, 1, 0xf8
        ret
END without_frame_entry, 0
