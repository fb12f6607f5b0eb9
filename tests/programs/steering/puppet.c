/* Does what each line of its input says, and answers "done" and a number. */
#include "../counted.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

enum {
    SET_MDWE = 65,
    NOBODY = 65534
};

static sem_t is_inside;
static sem_t may_leave;
static sem_t may_enter;
static void *plugin;

COUNTED long alpha(long value)
{
    COUNT();
    return value * 3 + 1;
}

COUNTED long beta(long value)
{
    COUNT();
    return value * 5 + 2;
}

COUNTED long jumper(long value)
{
    return beta(value + 1);
}

COUNTED void hold(void)
{
    sem_post(&is_inside);
    REQUIRE(sem_wait(&may_leave) == 0);
    KEEP_FRAME();
}

COUNTED void begin_job(long key)
{
    alpha(key);
    KEEP_FRAME();
}

COUNTED void end_job(long key)
{
    beta(key);
    KEEP_FRAME();
}

COUNTED static void *holder(void *unused)
{
    while (sem_wait(&may_enter) == 0) {
        hold();
        sem_post(&is_inside);
    }
    return unused;
}

static void *call_alpha_ten_times(void *unused)
{
    REPEAT(10, alpha(1));
    return unused;
}

static void meet_holder(sem_t *permission)
{
    static bool has_holder;
    if (!has_holder)
        start_thread_on(holder, NULL);
    has_holder = true;
    sem_post(permission);
    REQUIRE(sem_wait(&is_inside) == 0);
}

static long allow_every_call_by_filter(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow});
}

static void *serve(void *program);

static long change_process(const char *verb, const char *word, char *program)
{
    if (strcmp(verb, "fork") == 0) {
        /* The child takes the orders, up to a "quit". */
        const pid_t child = fork();
        if (child)
            wait_for_success(child);
    } else if (strcmp(verb, "quit") == 0) {
        exit(0);
    } else if (strcmp(verb, "exec") == 0) {
        execl(program, program, NULL);
    } else if (strcmp(verb, "hand-over") == 0) {
        start_thread_on(serve, program);
        pthread_exit(NULL);
    } else if (strcmp(verb, "become-nobody") == 0) {
        REQUIRE(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    } else if (strcmp(verb, "forbid-writing-code") == 0) {
        return prctl(SET_MDWE, 1, 0, 0, 0);
    } else if (strcmp(verb, "be-traced") == 0) {
        REQUIRE(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
    } else if (strcmp(verb, "filter") == 0) {
        return allow_every_call_by_filter();
    } else if (strcmp(verb, "load") == 0) {
        REQUIRE((plugin = dlopen(word, RTLD_NOW)) != NULL);
    } else {
        REQUIRE(strcmp(verb, "unload") == 0 && dlclose(plugin) == 0);
    }
    return getpid();
}

static long obey(const char *verb, const char *word, char *program)
{
    const long number = strtol(word, NULL, 10);
    if (strcmp(verb, "alpha") == 0)
        REPEAT(number, alpha(1));
    else if (strcmp(verb, "beta") == 0)
        REPEAT(number, beta(1));
    else if (strcmp(verb, "jumper") == 0)
        REPEAT(number, jumper(1));
    else if (strcmp(verb, "threads") == 0)
        REPEAT(number, join_thread(start_thread_on(call_alpha_ten_times, NULL)));
    else if (strcmp(verb, "enter") == 0)
        meet_holder(&may_enter);
    else if (strcmp(verb, "leave") == 0)
        meet_holder(&may_leave);
    else if (strcmp(verb, "begin") == 0)
        begin_job(number);
    else if (strcmp(verb, "end") == 0)
        end_job(number);
    else if (strcmp(verb, "plugin") == 0)
        return ((long (*)(long))dlsym(plugin, "plugin_work"))(number);
    else
        return change_process(verb, word, program);
    return 0;
}

static void *serve(void *program)
{
    char line[4096];
    char verb[32];
    for (long result = getpid();;) {
        printf("done %ld\n", result);
        fflush(stdout);
        char word[sizeof line] = "";
        if (!fgets(line, sizeof line, stdin))
            exit(ferror(stdin));
        REQUIRE(sscanf(line, "%31s %4095s", verb, word) >= 1);
        result = obey(verb, word, program);
    }
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 1);
    serve(argv[0]);
}
