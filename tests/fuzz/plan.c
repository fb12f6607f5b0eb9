/* Damages the plan of the file in FUZZ_MODULE, as the plan cache would hold it, and checks it. What
 * passes is then used as the library would use it. Each six bytes of the input are one change. */
#include "patcher/stubs/image_check.h"
#include "preload/helper/reply_check.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum {
    FIRST_ID = 1
};

static const struct hook_target hooks[] = {{"*", "basket_fill", HOOK_REPLACES}};
static struct requested_module module;
static struct binary binary;
static byte_array reply;

static void make_reply(void)
{
    module.file = getenv("FUZZ_MODULE");
    if (!module.file || binary_open(&binary, module.file))
        abort();
    module.dynamic = binary.dynamic;
    selector_array selectors = {0};
    selectors_parse(&selectors, "*,misspelt", &(string_array){0});
    struct plan plan = {.selectors = &selectors,
                        .hooks = hooks,
                        .hook_count = COUNT_OF(hooks),
                        .next_id = FIRST_ID};
    plan_add_module(&plan, module.file, true);
    plan_make(&plan);
    struct image *image =
        image_of_module(&plan, plan.modules.items, (struct image_target){.has_tsc = true});
    struct catalog *notes = catalog_of_notes(&plan, &(string_array){0});
    reply_add_message(&reply, MESSAGE_MODULE, 0, image, image->size);
    reply_add_message(&reply, MESSAGE_NOTES, 0, notes, notes->size);
    reply_add_message(&reply, MESSAGE_END, plan.next_id, NULL, 0);
    free(image);
    free(notes);
    plan_free(&plan);
    selectors_free(&selectors);
}

/* The arena and the module are blocks of the heap, whose bounds ASan knows. */
static void use(const struct image *image)
{
    uint8_t *code = xcalloc(binary.span, 1);
    uint8_t *arena = xmemdup(IMAGE_ITEMS(image, arena), image->arena.count, image->arena.count);
    uint8_t *journal = xcalloc(image->ranges.count, 1);
    const uint32_t *fixups = IMAGE_ITEMS(image, fixups);
    for (uint32_t i = 0; i < image->fixups.count; i++) {
        const uint32_t kind = fixups[i] & ((1U << FIXUP_KIND_BITS) - 1);
        memset(arena + (fixups[i] >> FIXUP_KIND_BITS), 0,
               kind == FIXUP_MODULE_DISTANCE ? 4
               : kind == FIXUP_SLOW_PATH     ? 16
                                             : 8);
    }
    const struct code_range *ranges = IMAGE_ITEMS(image, ranges);
    const struct range_check *checks = IMAGE_ITEMS(image, checks);
    for (uint32_t i = 0; i < image->ranges.count; i++)
        journal[checks[i].group] = (uint8_t)image_hash(code + ranges[i].start, ranges[i].size);
    const struct patch *patches = IMAGE_ITEMS(image, patches);
    for (const struct patch *patch = patches; patch < patches + image->patches.count; patch++)
        if (patch->kind != PATCH_SEMAPHORE)
            memset(code + patch->address,
                   journal[patch->group] +
                       (patch->kind == PATCH_SHORT_JUMP ? code : arena)[patch->target],
                   patch->length);
    const struct catalog *catalog = IMAGE_ITEMS(image, catalog);
    for (uint32_t i = 0; i < catalog->entry_count; i++)
        free(xstrdup(catalog_string(catalog, catalog->entries[i].name)));
    /* So that the compiler keeps the writes. */
    __asm__ volatile("" : : "r"(code), "r"(arena), "r"(journal) : "memory");
    free(journal);
    free(arena);
    free(code);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!reply.count)
        make_reply();
    uint8_t *copy = xmemdup(reply.items, reply.count, reply.count);
    const struct message *first = (const void *)copy;
    const uint64_t image_size = first->size;
    uint16_t word = 0;
    for (size_t at = 0; at + sizeof word + sizeof(uint32_t) <= size;
         at += sizeof word + sizeof(uint32_t)) {
        memcpy(&word, data + at, sizeof word);
        memcpy(copy + word * sizeof(uint32_t) % reply.count, data + at + sizeof word,
               sizeof(uint32_t));
    }
    const struct plan_request request = {.first_id = FIRST_ID, .modules = {&module, 1, 1}};
    if (!reply_is_sound(copy, reply.count, &request, COUNT_OF(hooks)) &&
        memcmp(copy, reply.items, reply.count) == 0)
        abort();
    /* Without the fingerprint, which would stop most changes before the checks that matter. */
    struct image *image = xmemdup(first + 1, image_size, image_size);
    if (image_is_sound(image, image_size, &binary, COUNT_OF(hooks), &(uint32_t){FIRST_ID}))
        use(image);
    free(image);
    free(copy);
    return 0;
}
