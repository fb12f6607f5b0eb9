/* Loads libraries and programs in awkward ways. Like puppet.c, it does what each line says. */
#include "../counted.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define PAGE 4096L
#define MB (1L << 20)
#define GB (1L << 30)

static char *program;
static char paths[2][4096];
static void *plugin;
static pthread_t loader;
static long listener;
static sem_t has_listener;
static bool is_over;

static void answer(long number)
{
    printf("done %ld\n", number);
    fflush(stdout);
}

static long call_plugin(void *library, long steps)
{
    return ((long (*)(long))dlsym(library, "plugin_work"))(steps);
}

COUNTED long alpha(long value)
{
    return value * 3 + 1;
}

static void *sleep_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* The loader's hook calls stat just before it lists a new library. */
static void *load_with_stat_held(void *unused)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_stat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const struct sock_fprog filter = {LENGTH(rules), rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    /* Not through libc, where a hook would try the filter out. */
    __asm__ volatile("syscall"
                     : "=a"(listener)
                     : "a"(SYS_seccomp), "D"(SECCOMP_SET_MODE_FILTER),
                       "S"(SECCOMP_FILTER_FLAG_NEW_LISTENER), "d"(&filter)
                     : "rcx", "r11", "memory");
    sem_post(&has_listener);
    REQUIRE((plugin = dlopen(paths[0], RTLD_NOW)) != NULL);
    return unused;
}

static unsigned long await_stat(void)
{
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl((int)listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
            return call.id;
        REQUIRE(errno == EINTR || errno == ENOENT);
    }
}

static long begin_loading(void)
{
    loader = start_thread_on(load_with_stat_held, NULL);
    REQUIRE(sem_wait(&has_listener) == 0);
    if (listener >= 0)
        await_stat();
    return listener >= 0;
}

/* The call comes again once a stop has interrupted it. */
static void finish_loading(void)
{
    struct seccomp_notif_resp reply = {.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    do
        reply.id = await_stat();
    while (ioctl((int)listener, SECCOMP_IOCTL_NOTIF_SEND, &reply) != 0);
    close((int)listener);
    join_thread(loader);
}

static void *swap_plugins(void *unused)
{
    long results[2] = {0};
    for (unsigned turn = 0; !__atomic_load_n(&is_over, __ATOMIC_RELAXED); turn++) {
        void *library = dlopen(paths[turn % 2], RTLD_NOW);
        REQUIRE(library);
        const long result = call_plugin(library, 20);
        REQUIRE(turn < 2 || result == results[turn % 2]);
        results[turn % 2] = result;
        if (turn % 64 == 0)
            usleep(1000);
        REQUIRE(dlclose(library) == 0);
    }
    return unused;
}

static char *reserve(char *address, long size)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED_NOREPLACE : 0);
    return mmap(address, (size_t)size, PROT_NONE, flags, -1, 0);
}

/* Leaves no gap within 2 GB of the plugin, but for a small one at that distance unless it is 0. */
static void load_in_crowd(long distance)
{
    char *crowd = reserve(NULL, 6 * GB);
    REQUIRE(crowd != MAP_FAILED);
    while (reserve(NULL, PAGE) > crowd)
        continue;
    char *place = crowd + 3 * GB;
    REQUIRE(munmap(place, MB) == 0 && (plugin = dlopen(paths[0], RTLD_NOW)) != NULL);
    if ((unsigned long)((char *)dlsym(plugin, "plugin_work") - place) >= MB)
        unsupported("the kernel does not place mappings from the top down");
    for (long offset = 0; offset < MB; offset += PAGE)
        reserve(place + offset, PAGE);
    REQUIRE(munmap(crowd + 6 * GB - 512 * MB, 512 * MB) == 0); /* what the kernel offers first */
    REQUIRE(!distance || munmap(place + distance, 16 * PAGE) == 0);
}

/* Its stack is full of what look like return addresses into the plugin. */
COUNTED static void unprobed_spin(const char *code)
{
    const char *volatile words[32];
    for (long i = 0; i < 5000000; i++)
        words[(unsigned long)i % LENGTH(words)] = code + 8;
    (void)words;
}

static void unload_under_stale_words(void)
{
    REPEAT(5000000, alpha(1)); /* so that CPU samples begin */
    for (int turn = 0; turn < 10; turn++) {
        REQUIRE((plugin = dlopen(paths[0], RTLD_NOW)) != NULL);
        call_plugin(plugin, 1);
        unprobed_spin(dlsym(plugin, "plugin_work"));
        REQUIRE(dlclose(plugin) == 0);
    }
}

static void spawn_slowly(void)
{
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): the subject
    const pid_t child = vfork();
    if (child == 0) {
        dprintf(STDOUT_FILENO, "done %d\n", getpid());
        REQUIRE(read(STDIN_FILENO, &(char){0}, 1) == 1);
        execl(program, program, NULL);
        _exit(1);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    wait_for_success(child);
    exit(0);
}

static void *exec_again(void *count)
{
    char left[32];
    snprintf(left, sizeof left, "%ld", (long)count - 1);
    usleep((unsigned)((long)count * 997 % 8000));
    execl(program, program, left, NULL);
    _exit(1);
}

/* Every other one is from a thread that is not the first. */
static void exec_many_times(long count)
{
    REPEAT(8, start_thread_on(sleep_for_ever, NULL));
    if (count % 2)
        join_thread(start_thread_on(exec_again, (void *)count));
    exec_again((void *)count);
}

static long obey(const char *verb, long number)
{
    if (strcmp(verb, "begin-loading") == 0)
        return begin_loading();
    if (strcmp(verb, "plugin") == 0)
        return call_plugin(plugin, number);
    if (strcmp(verb, "alpha") == 0)
        return alpha(number);
    if (strcmp(verb, "finish-loading") == 0)
        finish_loading();
    else if (strcmp(verb, "begin-swapping") == 0)
        loader = start_thread_on(swap_plugins, NULL);
    else if (strcmp(verb, "end-swapping") == 0)
        __atomic_store_n(&is_over, true, __ATOMIC_RELAXED), join_thread(loader);
    else if (strcmp(verb, "sleepers") == 0)
        REPEAT(number, start_thread_on(sleep_for_ever, NULL));
    else if (strcmp(verb, "reserve") == 0)
        REQUIRE(reserve(NULL, number * GB) != MAP_FAILED);
    else if (strcmp(verb, "load-in-crowd") == 0)
        load_in_crowd(number);
    else if (strcmp(verb, "unload-under-stale-words") == 0)
        unload_under_stale_words();
    else if (strcmp(verb, "spawn-slowly") == 0)
        spawn_slowly();
    else if (strcmp(verb, "execs") == 0)
        answer(0), exec_many_times(number);
    else
        REQUIRE(strcmp(verb, "libraries") == 0);
    return 0;
}

int main(int argc, char **argv)
{
    program = argv[0];
    if (argc > 1 && atol(argv[1]))
        exec_many_times(atol(argv[1]));
    char line[sizeof paths];
    for (answer(getpid()); fgets(line, sizeof line, stdin);) {
        char verb[32];
        long number = 0;
        sscanf(line, "libraries %4095s %4095s", paths[0], paths[1]);
        REQUIRE(sscanf(line, "%31s %ld", verb, &number) >= 1);
        answer(obey(verb, number));
    }
}
