/* Replaces malloc and getenv, as allocators and bash do, and prints how often they were called. */
#include "../counted.h"

#include <dlfcn.h>

enum {
    HEADER = 16
};

static _Alignas(HEADER) char arena[4 << 20];
static size_t used;
static long allocations, lookups;

/* Nothing is reused, so every block is zeroed. */
static void *allocate(size_t size)
{
    size_t rounded = HEADER + (size + HEADER - 1) / HEADER * HEADER;
    size_t offset = __atomic_fetch_add(&used, rounded, __ATOMIC_RELAXED);
    REQUIRE(offset + rounded <= sizeof arena);
    __atomic_fetch_add(&allocations, 1, __ATOMIC_RELAXED);
    memcpy(arena + offset, &size, sizeof size);
    return arena + offset + HEADER;
}

/* The parameters have glibc's names. */
COUNTED void *malloc(size_t size)
{
    return allocate(size);
}

COUNTED void *calloc(size_t nmemb, size_t size)
{
    return allocate(nmemb * size);
}

COUNTED void *realloc(void *ptr, size_t size)
{
    void *block = allocate(size);
    if (ptr) {
        size_t old_size;
        memcpy(&old_size, (char *)ptr - HEADER, sizeof old_size);
        memcpy(block, ptr, old_size < size ? old_size : size);
    }
    return block;
}

COUNTED void free(void *ptr)
{
    (void)ptr;
}

COUNTED char *getenv(const char *name)
{
    (void)name;
    lookups++;
    return NULL;
}

static void print_use(void)
{
    printf("%ld allocations, %ld lookups\n", allocations, lookups);
}

static void *work_in_thread(void *unused)
{
    scramble_times(50000);
    return unused;
}

SCENARIO(calls_and_threads)
{
    print_use();
    scramble_times(50000);
    join_thread(start_thread_on(work_in_thread, NULL));
    print_use();
}

SCENARIO(dlopen)
{
    REQUIRE(dlopen("./libplugin.so", RTLD_NOW));
    print_use();
}

SCENARIO_MAIN()
