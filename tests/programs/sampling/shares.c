/* Spends CPU time and page faults in known shares. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE = 4096
};

#define APART __attribute__((noinline))

static long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A macro, so that all of its time lies on the line that uses it. */
#define BURN(ms)                                                                                   \
    for (const long end = cpu_ms() + (ms); cpu_ms() < end;)                                        \
        for (volatile int i = 0; i < 100000; i++)

#ifdef PLUGIN
void PLUGIN(void)
{
    BURN(100);
}
#else
APART void large(void)
{
    BURN(200); /* line of 50% */
    BURN(100); /* line of 25% */
}

APART void small(void)
{
    BURN(100);
}

APART void *in_thread(void *unused)
{
    BURN(100);
    return unused;
}

APART void in_fork(void)
{
    BURN(100);
}

APART void after_exec(void)
{
    BURN(100);
}

APART void touch_pages(long count)
{
    volatile char *page = mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < count; i++) {
        *page = 1; /* line of faults */
        madvise((void *)page, PAGE, MADV_DONTNEED);
    }
}

/* Each is unloaded, so that the next takes its addresses. */
static void use_plugin(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(void))dlsym(library, strrchr(path, '/') + 1))();
    dlclose(library);
}

static void be_a_family(char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    if (fork() == 0) {
        in_fork();
        execl(argv[0], argv[0], "exec", NULL);
    }
    use_plugin(argv[2]);
    use_plugin(argv[3]);
    pthread_join(thread, NULL);
    wait(NULL);
}

int main(int argc, char **argv)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    if (argc == 1) {
        large();
        small();
        sigpending(&signals);
        puts(sigisemptyset(&signals) ? "no signals" : "signals");
    } else if (strcmp(argv[1], "family") == 0) {
        be_a_family(argv);
    } else if (strcmp(argv[1], "exec") == 0) {
        after_exec();
    } else {
        puts("ready");
        fflush(stdout);
        getchar();
        touch_pages(strtol(argv[1], NULL, 10));
        puts("done");
    }
    return 0;
}
#endif
