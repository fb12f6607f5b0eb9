/* driver ROUNDS [CASE]: calls assembly functions with random values in every register.
 *
 * Prints the whole machine state after each function's first call, and a digest of the state after
 * all of its calls, which are enough to pass through the profiler's slow paths too. */
#include "../counted.h"

#include <stddef.h>
#include <stdint.h>

/* call_with_state.S knows these offsets. */
struct machine {
    uint64_t vectors[32][8];
    uint64_t general[15];
    uint64_t masks[8];
    uint64_t x87[6];
    uint32_t mxcsr;
    uint16_t x87_control, x87_status;
};
_Static_assert(offsetof(struct machine, mxcsr) == 2280, "call_with_state.S needs the new layout");

struct machine machine;
_Alignas(64) uint64_t scratch[16];
int vector_bytes;

extern struct scenario __start_cases[], __stop_cases[];
void call_with_state(void (*function)(void));

static uint64_t next_random(void)
{
    static uint64_t state;
    state += 0x9e3779b97f4a7c15;
    uint64_t mixed = (state ^ state >> 31) * 0xd6e8feb86659fd93;
    return mixed ^ mixed >> 32;
}

static void randomise(uint64_t *words, size_t count)
{
    uint64_t step = next_random();
    for (size_t i = 0; i < count; i++)
        words[i] = step * (2 * i + 1) ^ step >> (i % 32 + 1);
}

static void randomise_machine(void)
{
    randomise((uint64_t *)machine.vectors, sizeof machine.vectors / sizeof(uint64_t));
    randomise(machine.masks, LENGTH(machine.masks));
    randomise(machine.x87, LENGTH(machine.x87));
    randomise(scratch, LENGTH(scratch));
    for (size_t i = 0; i < LENGTH(machine.general); i++)
        machine.general[i] = next_random();
    uint32_t rounding = next_random() & 3;
    machine.mxcsr = 0x1f80 | rounding << 13;
    machine.x87_control = 0x37f | rounding << 10;
}

static uint64_t add_to_digest(uint64_t digest, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof digest) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        digest = ((digest << 23 | digest >> 41) ^ word) * 0x100000001b3;
    }
    return digest;
}

static void print_words(const char *name, const char *part, const uint64_t *words, size_t count)
{
    printf("%s %s", name, part);
    for (size_t i = 0; i < count; i++)
        printf(" %lx", words[i]);
    putchar('\n');
}

static void print_machine(const char *name)
{
    print_words(name, "general", machine.general, LENGTH(machine.general));
    for (size_t i = 0; i < LENGTH(machine.vectors); i++)
        print_words(name, "vector", machine.vectors[i], LENGTH(machine.vectors[i]));
    print_words(name, "masks", machine.masks, LENGTH(machine.masks));
    print_words(name, "x87", machine.x87, LENGTH(machine.x87));
    print_words(name, "memory", scratch, LENGTH(scratch));
    printf("%s control %x %x %x\n", name, machine.mxcsr, machine.x87_control, machine.x87_status);
}

static void run_case(const struct scenario *each, long rounds)
{
    uint64_t digest = 0;
    for (long round = 0; round < rounds; round++) {
        randomise_machine();
        call_with_state(each->run);
        if (round == 0)
            print_machine(each->name);
        digest = add_to_digest(digest, &machine, sizeof machine);
        digest = add_to_digest(digest, scratch, sizeof scratch);
    }
    print_words(each->name, "digest", &digest, 1);
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    vector_bytes = __builtin_cpu_supports("avx") ? 32 : 16;
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        vector_bytes = 64;
    for (struct scenario *each = __start_cases; each < __stop_cases; each++) {
        if (argc > 2 && strcmp(each->name, argv[2]) != 0)
            continue;
        if (strstr(each->name, "avx512") && vector_bytes < 64)
            unsupported("this CPU has no AVX-512");
        run_case(each, strtol(argv[1], NULL, 10));
    }
    print_calls();
    return 0;
}
