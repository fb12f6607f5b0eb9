/* Works with just enough of something that a profiler might take. */
#include "../counted.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    DESCRIPTOR_LIMIT = 200,
    CROWD = 30000,
    SMALL_STACK = 64 * 1024,
    DEEP_EVERY = 100,
    DEPTH = 3000,
};

static long setting(const char *name)
{
    const char *value = getenv(name);
    REQUIRE(value);
    return strtol(value, NULL, 10);
}

static void load_plugin(void)
{
    puts(dlopen(getenv("PLUGIN"), RTLD_NOW) ? "loaded" : "not loaded");
}

SCENARIO(load)
{
    load_plugin();
    printf("%lx\n", scramble_times(1000));
}

SCENARIO(few_descriptors)
{
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTOR_LIMIT, DESCRIPTOR_LIMIT}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
    for (long i = setting("FREE"); i > 0; i--)
        close((int)(DESCRIPTOR_LIMIT - i));
    scenario_load();
}

/* Takes the address space that it is given, but for a megabyte. */
SCENARIO(all_memory)
{
    struct rlimit limit;
    long pages = 0;
    char text[64] = "";
    REQUIRE(getrlimit(RLIMIT_AS, &limit) == 0);
    REQUIRE(read(open("/proc/self/statm", O_RDONLY), text, sizeof text - 1) > 0);
    pages = getenv("PAGES") ? setting("PAGES") : strtol(text, NULL, 10);
    printf("%ld\n", pages);
    const size_t size = limit.rlim_cur - (size_t)pages * 4096 - (1 << 20);
    REQUIRE(mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static pthread_barrier_t all_started;

COUNTED static void descend(long depth)
{
    COUNT();
    if (depth)
        descend(depth - 1);
    KEEP_FRAME();
}

COUNTED static void *meet(void *depth)
{
    COUNT();
    descend((long)depth);
    pthread_barrier_wait(&all_started);
    return NULL;
}

/* Each thread takes two mappings, so few of the kernel's 65,530 are left. Some need a large record.
 */
SCENARIO(crowd)
{
    static pthread_t threads[CROWD];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK + DEPTH * 64);
    pthread_barrier_init(&all_started, NULL, CROWD + 1);
    for (long i = 0; i < CROWD; i++)
        if (pthread_create(&threads[i], &attributes, meet, (void *)(i % DEEP_EVERY ? 0L : DEPTH)))
            unsupported("this process cannot have 30,000 threads");
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < CROWD; i++)
        join_thread(threads[i]);
}

static void *wait_twice(void *unused)
{
    scramble_times(1);
    pthread_barrier_wait(&all_started);
    pthread_barrier_wait(&all_started);
    return unused;
}

/* Prints how many files it can open while its threads are alive. */
SCENARIO(open_beside_threads)
{
    pthread_t threads[DESCRIPTOR_LIMIT];
    pthread_barrier_init(&all_started, NULL, DESCRIPTOR_LIMIT + 1);
    for (int i = 0; i < DESCRIPTOR_LIMIT; i++)
        threads[i] = start_thread_on(wait_twice, NULL);
    pthread_barrier_wait(&all_started);
    int count = 0;
    while (open("/dev/null", O_RDONLY) >= 0)
        count++;
    printf("%d\n", count);
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < DESCRIPTOR_LIMIT; i++)
        join_thread(threads[i]);
}

static void enter_pid_namespace(void)
{
    if (unshare(CLONE_NEWPID) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0)
        unsupported("this process cannot make a PID namespace");
}

/* The first child is the namespace's init, and stays until the second has its pid. */
SCENARIO(fork_twice)
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    pid_t children[2];
    for (int i = 0; i < 2; i++) {
        dlclose(dlopen(i ? "libm.so.6" : getenv("PLUGIN"), RTLD_NOW));
        children[i] = fork();
        char byte = 0;
        if (children[i] == 0) {
            close(ends[1]);
            _exit(getpid() != i + 1 || (i == 0 && read(ends[0], &byte, 1) != 0));
        }
    }
    wait_for_success(children[1]);
    close(ends[1]);
    wait_for_success(children[0]);
}

SCENARIO(pid_namespace)
{
    enter_pid_namespace();
    scenario_fork_twice();
}

SCENARIO(pid_namespace_then_exec)
{
    enter_pid_namespace();
    REQUIRE(execl("/proc/self/exe", "scarce", "fork_twice", NULL) == 0);
}

SCENARIO_MAIN()
