#include "preload/library/libc/glibc_first_place.h"

#include "preload/library/libc/libc.h"
#include "runtime/inside/system/system.h"

#include <link.h>
#include <sys/mman.h>

#pragma weak _r_debug

typedef void initialiser(int argc, char **argv, char **environment);

static struct {
    ElfW(Dyn) * entry; /* its DT_INIT, while that is redirected */
    uintptr_t bias;
    uintptr_t original;
} rival;

static ElfW(Dyn) * find_entry(const struct link_map *link, int64_t tag)
{
    for (ElfW(Dyn) *entry = link->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry;
    return NULL;
}

static const struct link_map *find_rival(void)
{
    const struct link_map *link = &_r_debug ? _r_debug.r_map : NULL;
    while (link && link->l_ld != _DYNAMIC)
        link = link->l_next;
    const struct link_map *last = NULL;
    while (link && (link = link->l_next) != NULL) {
        const ElfW(Dyn) *flags = find_entry(link, DT_FLAGS_1);
        last = flags && flags->d_un.d_val & DF_1_INITFIRST ? link : last;
    }
    return last;
}

/* The loader may have made it read-only already. */
static bool set_address(ElfW(Dyn) * entry, uintptr_t address)
{
    const uintptr_t page = (uintptr_t)&entry->d_un & ~(uintptr_t)(PAGE_BYTES - 1);
    const bool is_protected = !system_word_is_writable(&entry->d_un);
    if (is_protected && SYSTEM_CALL(SYS_mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE) < 0)
        return false;
    entry->d_un.d_ptr = address;
    if (is_protected)
        SYSTEM_CALL(SYS_mprotect, page, PAGE_BYTES, PROT_READ);
    return true;
}

static void initialise_both(int argc, char **argv, char **environment)
{
    set_address(rival.entry, rival.original);
    start_program(argc, argv, environment);
    ((initialiser *)(rival.bias + rival.original))(argc, argv, environment);
}

/* An IFUNC resolver. Thread-local variables do not work yet. */
__attribute__((used)) static initialiser *take_first_place(void)
{
    const struct link_map *link = find_rival();
    ElfW(Dyn) *entry = link ? find_entry(link, DT_INIT) : NULL;
    if (entry) {
        rival.bias = link->l_addr;
        rival.original = entry->d_un.d_ptr;
        if (set_address(entry, (uintptr_t)initialise_both - link->l_addr))
            rival.entry = entry;
    }
    return initialise_both;
}

initialiser first_place_resolved __attribute__((ifunc("take_first_place"), visibility("hidden")));
__attribute__((used)) static initialiser *const relocated = first_place_resolved;

bool first_place_is_lost(void)
{
    return !rival.entry && find_rival();
}
