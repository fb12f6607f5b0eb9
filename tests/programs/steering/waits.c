/* `waits MILLISECONDS FIRST`: a thread for each blocking system call. The first thread, which is
 * the one that gets borrowed, makes the call named FIRST. Each must have its usual result, and not
 * early. Prints how long each took. */
#include "../counted.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

enum {
    TRANSFER_BYTES = 4 << 20
};

static int milliseconds;
static struct timespec timeout;
static pthread_barrier_t all_ready;

COUNTED long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool wait_nanosleep(void)
{
    return nanosleep(&timeout, NULL) == 0;
}

static bool wait_poll(void)
{
    return poll(NULL, 0, milliseconds) == 0;
}

static bool wait_select(void)
{
    struct timeval left = {timeout.tv_sec, timeout.tv_nsec / 1000};
    return select(0, NULL, NULL, NULL, &left) == 0;
}

static bool wait_futex(void)
{
    return syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &timeout) < 0 && errno == ETIMEDOUT;
}

/* Made here, where the registers of the arguments can be seen to keep their values. */
static bool wait_epoll(void)
{
    struct epoll_event event;
    const long descriptor = epoll_create1(0);
    long result = SYS_epoll_wait;
    register long limit __asm__("r10") = milliseconds;
    __asm__ volatile("syscall"
                     : "+a"(result), "+r"(limit)
                     : "D"(descriptor), "S"(&event), "d"(1)
                     : "rcx", "r11", "memory");
    return result == 0 && limit == milliseconds;
}

static bool wait_epoll_with_mask(void)
{
    sigset_t mask;
    sigfillset(&mask);
    return epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, milliseconds, &mask) == 0 &&
           pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigisemptyset(&mask);
}

static bool wait_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    return sigtimedwait(&set, NULL, &timeout) < 0 && errno == EAGAIN;
}

static void *send_in_halves(void *socket)
{
    static char bytes[1000];
    memset(bytes, 'a', sizeof bytes);
    REQUIRE(write((int)(long)socket, bytes, sizeof bytes) == sizeof bytes && wait_nanosleep());
    memset(bytes, 'b', sizeof bytes);
    REQUIRE(write((int)(long)socket, bytes, sizeof bytes) == sizeof bytes);
    return NULL;
}

static bool wait_receive_all(void)
{
    int ends[2];
    char bytes[2000];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    start_thread_on(send_in_halves, (void *)(long)ends[1]);
    return recv(ends[0], bytes, sizeof bytes, MSG_WAITALL) == sizeof bytes && bytes[999] == 'a' &&
           bytes[1000] == 'b';
}

static void *write_later(void *pipe_end)
{
    REQUIRE(wait_nanosleep() && write((int)(long)pipe_end, "x", 1) == 1);
    return NULL;
}

static bool wait_read(void)
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    start_thread_on(write_later, (void *)(long)ends[1]);
    return read(ends[0], &(char){0}, 1) == 1;
}

static void *read_later(void *pipe_end)
{
    FILE *file = fdopen((int)(long)pipe_end, "r");
    REQUIRE(wait_nanosleep());
    for (int i = 0; i < TRANSFER_BYTES; i++)
        REQUIRE(getc_unlocked(file) == i % 251);
    return NULL;
}

static bool wait_write(void)
{
    static unsigned char bytes[TRANSFER_BYTES];
    for (int i = 0; i < TRANSFER_BYTES; i++)
        bytes[i] = (unsigned char)(i % 251);
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    const pthread_t reader = start_thread_on(read_later, (void *)(long)ends[0]);
    return write(ends[1], bytes, sizeof bytes) == sizeof bytes && !join_thread(reader);
}

static struct wait {
    const char *name;
    bool (*run)(void);
} waits[] = {
    {"nanosleep", wait_nanosleep}, {"poll", wait_poll},
    {"select", wait_select},       {"futex", wait_futex},
    {"epoll_wait", wait_epoll},    {"epoll_pwait", wait_epoll_with_mask},
    {"sigtimedwait", wait_signal}, {"recv", wait_receive_all},
    {"read", wait_read},           {"write", wait_write},
};

static void *run_wait(void *argument)
{
    const struct wait *wait = argument;
    pthread_barrier_wait(&all_ready);
    const long start = now_ms();
    if (!wait->run() || now_ms() - start < milliseconds)
        fail(wait->name, (int)(now_ms() - start));
    printf("%s %ld\n", wait->name, now_ms() - start);
    return NULL;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    milliseconds = (int)strtol(argv[1], NULL, 10);
    timeout = (struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L};
    pthread_barrier_init(&all_ready, NULL, LENGTH(waits));
    pthread_t threads[LENGTH(waits)];
    size_t count = 0;
    struct wait *first = NULL;
    for (struct wait *wait = waits; wait < waits + LENGTH(waits); wait++) {
        if (strcmp(wait->name, argv[2]) == 0)
            first = wait;
        else
            threads[count++] = start_thread_on(run_wait, wait);
    }
    REQUIRE(first);
    printf("done %d\n", getpid());
    fflush(stdout);
    run_wait(first);
    while (count)
        join_thread(threads[--count]);
}
