/* Loads the libraries that $PLUGIN and $VARIANT name. */
#include "../counted.h"

#include <dlfcn.h>
#include <time.h>

COUNTED static void *load_library(const char *variable)
{
    COUNT();
    void *library = dlopen(getenv(variable), RTLD_LAZY);
    REQUIRE(library);
    return library;
}

static long call_plugin(void *plugin)
{
    return ((long (*)(long))dlsym(plugin, "plugin_work"))(1000);
}

static long use_once(const char *variable)
{
    void *plugin = load_library(variable);
    long result = call_plugin(plugin);
    REQUIRE(dlclose(plugin) == 0);
    REQUIRE(dlopen(getenv(variable), RTLD_LAZY | RTLD_NOLOAD) == NULL);
    return result;
}

SCENARIO(left_open)
{
    printf("%ld\n", call_plugin(load_library("PLUGIN")));
}

SCENARIO(opened_twice)
{
    void *first = load_library("PLUGIN");
    void *second = load_library("PLUGIN");
    REQUIRE(dlclose(first) == 0);
    printf("%ld\n", call_plugin(second));
    REQUIRE(dlclose(second) == 0);
}

SCENARIO(reloaded)
{
    for (int i = 0; i < 15; i++)
        printf("%ld\n", use_once("PLUGIN"));
}

SCENARIO(replaced_at_same_address)
{
    for (int i = 0; i < 8; i++)
        printf("%ld\n", use_once(i % 2 ? "VARIANT" : "PLUGIN"));
}

COUNTED static void *use_repeatedly(void *variable)
{
    COUNT();
    for (int i = 0; i < 4; i++) {
        use_once(variable);
        scramble_times(20000);
    }
    return NULL;
}

SCENARIO(from_two_threads)
{
    pthread_t other = start_thread_on(use_repeatedly, "VARIANT");
    use_repeatedly("PLUGIN");
    join_thread(other);
}

SCENARIO(in_forked_child)
{
    print_calls();
    pid_t child = fork();
    if (child != 0)
        wait_for_success(child);
    printf("%ld\n", use_once("PLUGIN"));
}

SCENARIO(missing)
{
    REQUIRE(dlopen("libnonexistent.so", RTLD_NOW) == NULL);
    puts(dlerror());
    scenario_left_open();
    REQUIRE(dlerror() == NULL);
}

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

SCENARIO(timed)
{
    long start = now_ns();
    load_library("PLUGIN");
    printf("%ld\n", now_ns() - start);
}

SCENARIO_MAIN()
