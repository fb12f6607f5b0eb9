#include "preload/helper/library_build.h"

#include "runtime/inside/system/syscall.h"

#include <elf.h>
#include <string.h>

/* meson.build copies it out of the library. */
static const uint8_t note[] = {
#include "library_note.h"
};

uint64_t library_build(void)
{
    uint64_t build = 0;
    memcpy(&build, note + sizeof(Elf64_Nhdr) + sizeof ELF_NOTE_GNU, sizeof build);
    return build;
}

bool library_build_matches(const void *first_page)
{
    return memmem(first_page, LEAST_PAGE_BYTES, note, sizeof note) != NULL;
}
