/* dlsym and dlopen find the calling module by their return address. */
#include "../counted.h"

#include <dlfcn.h>

COUNTED pid_t getpgid(pid_t pid)
{
    pid_t (*next)(pid_t) = (pid_t(*)(pid_t))dlsym(RTLD_NEXT, "getpgid");
    Dl_info info;
    REQUIRE(next && dladdr((void *)next, &info));
    printf("next is in %s\n", basename(info.dli_fname));
    return next(pid) + 1000;
}

COUNTED static long call_plugin_at(const char *path)
{
    COUNT();
    void *plugin = dlopen(path, RTLD_NOW);
    REQUIRE(plugin);
    long result = ((long (*)(long))dlsym(plugin, "plugin_work"))(10);
    REQUIRE(dlclose(plugin) == 0);
    return result;
}

/* Only this library's RUNPATH and $ORIGIN lead to the plugin. */
COUNTED long call_private_plugin(void)
{
    COUNT();
    long result = call_plugin_at("libplugin.so") + call_plugin_at("$ORIGIN/private/libplugin.so");
    print_calls();
    return result;
}
