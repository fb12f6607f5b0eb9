/* Calls made by the destructors of thread_local and static objects, the last of them after main. */
#include "../counted.h"

COUNTED static void last_words(long calls)
{
    COUNT();
    scramble_times(calls);
}

struct PerThread {
    long calls = 0;
    ~PerThread()
    {
        last_words(calls);
    }
};

struct PerProcess {
    ~PerProcess()
    {
        last_words(5000);
        print_calls();
    }
};

static thread_local PerThread per_thread;
static PerProcess per_process;

COUNTED static void *touch_object(void *)
{
    COUNT();
    per_thread.calls = 3000;
    return nullptr;
}

int main()
{
    for (int i = 0; i < 20; i++)
        join_thread(start_thread_on(touch_object, nullptr));
    touch_object(nullptr);
}
