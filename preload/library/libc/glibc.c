#include "preload/library/libc/glibc_first_place.h"
#include "preload/library/libc/libc.h"

#include <link.h>
#include <stdio.h>

#pragma weak _r_debug

/* struct dl_find_object, which older headers lack. */
struct found_object {
    uint64_t flags;
    uintptr_t start;
    uintptr_t end;
    const struct link_map *link;
    const uint8_t *unwind_index;
};

static bool is_in_use(void)
{
    return &_r_debug != NULL;
}

/* A program that refers to _r_debug has a stale copy of it, so DT_DEBUG is asked first. */
static const struct r_debug *debugger_view(void)
{
    const struct link_map *program = _r_debug.r_map;
    for (const ElfW(Dyn) *entry = program ? program->l_ld : NULL; entry && entry->d_tag != DT_NULL;
         entry++)
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
            return (const struct r_debug *)entry->d_un.d_ptr;
    return &_r_debug;
}

static enum loader_state loader_state(void)
{
    const struct r_debug *view = debugger_view();
    if (view->r_state == RT_DELETE)
        return LOADER_REMOVING;
    return view->r_map && view->r_state == RT_CONSISTENT ? LOADER_SETTLED : LOADER_ADDING;
}

static bool next_module(struct listed_module *module)
{
    const struct link_map *link = module->link;
    link = link ? link->l_next : debugger_view()->r_map;
    if (link)
        *module = (struct listed_module){.link = link,
                                         .path = link->l_name,
                                         .bias = link->l_addr,
                                         .dynamic = (uintptr_t)link->l_ld,
                                         .is_program = !link->l_prev};
    return link != NULL;
}

static int stream_descriptor(const void *stream)
{
    return ((const FILE *)stream)->_fileno;
}

static void answer_unwinder(void *result, const struct found_code *found)
{
    *(struct found_object *)result =
        (struct found_object){0, found->start, found->end, found->link, found->unwind_index};
}

const struct libc libc_glibc = {
    .is_in_use = is_in_use,
    .loader_state = loader_state,
    .next_module = next_module,
    .has_lost_first_place = first_place_is_lost,
    .stream_descriptor = stream_descriptor,
    .answer_unwinder = answer_unwinder,
};
