#include "preload/library/hooks.h"

#include "preload/library/confinement.h"
#include "preload/library/exec.h"
#include "preload/library/finish.h"
#include "preload/library/libc/hook_list.h"
#include "preload/library/modules.h"
#include "preload/library/tasks.h"
#include "preload/library/unwinders.h"
#include "runtime/inside/record/slow_path.h"
#include "runtime/inside/system/system.h"

static hook_function *const handlers[] = {
#define X(module, symbol, handler, kind) handler,
    HOOKS(X)
#undef X
};

static uintptr_t hooked_functions[sizeof handlers / sizeof *handlers];

static uintptr_t dispatch(uint32_t hook, const uint64_t *arguments, uintptr_t caller)
{
    if (system_is_own_code(caller))
        return 0;
    return handlers[hook](&(struct hook_call){arguments, caller, hooked_functions[hook]});
}

void hooks_add_module(const struct image *image, uintptr_t base)
{
    const struct image_export *exports = IMAGE_ITEMS(image, exports);
    for (uint32_t i = 0; i < image->exports.count; i++)
        hooked_functions[exports[i].id] = base + exports[i].address;
    slow_path_set_hook_handler(dispatch);
}

/* The calls that are about to be unwound get the time that they have run so far. */
uintptr_t hooks_on_unwinding(const struct hook_call *call)
{
    (void)call;
    slow_path_flush();
    return 0;
}
