#include "patcher/arch/arch.h"
#include "patcher/arch/x86_64/encoder.h"
#include "tests/unit/unit.h"

enum {
    AT = 0x1000
};

static struct writer writer;

static void assert_written(const char *expected)
{
    char text[256] = "";
    for (size_t i = 0; i < writer.bytes.count; i++)
        sprintf(text + 3 * i, " %02x", writer.bytes.items[i]);
    ck_assert_str_eq(text + 1, expected);
    writer_free(&writer);
    writer = (struct writer){0};
}

#define WRITES(call, expected) ((void)(call), assert_written(expected))

START_TEST(memory_operands_take_their_shortest_form)
{
    WRITES(put_with_memory(&writer, OP_MOV, BITS_64, RAX, based(RCX, 0)), "48 8b 01");
    WRITES(put_with_memory(&writer, OP_MOV, BITS_32, RDX, based(RAX, 127)), "8b 50 7f");
    WRITES(put_with_memory(&writer, OP_ADD, BITS_32, RDX, based(RAX, -128)), "03 50 80");
    WRITES(put_with_memory(&writer, OP_CMP, BITS_32, RDX, based(RAX, 128)), "3b 90 80 00 00 00");
    WRITES(put_with_memory(&writer, OP_STORE, BITS_64, RCX, based(RSP, 0)), "48 89 0c 24");
    WRITES(put_with_memory(&writer, OP_MOV, BITS_64, RAX, (struct memory){MEMORY_THREAD, RAX, -16}),
           "64 48 8b 04 25 f0 ff ff ff");
}

START_TEST(each_form_has_its_encoding)
{
    WRITES(put_push(&writer, RDX), "52");
    WRITES(put_pop(&writer, RCX), "59");
    WRITES(put_push_immediate(&writer, 0x1234), "68 34 12 00 00");
    WRITES(put_deepen_stack(&writer, 128), "48 8d 64 24 80"); /* lea rsp, [rsp-128] */
    WRITES(put_with_register(&writer, OP_OR, RAX, RDX), "48 0b c2");
    WRITES(put_mov_immediate(&writer, RCX, 16), "b9 10 00 00 00");
    WRITES(put_store_immediate(&writer, based(RCX, 12), 9), "c7 41 0c 09 00 00 00");
    WRITES(put_shl(&writer, RDX, 32), "48 c1 e2 20");
    WRITES(put_xadd(&writer, based(RAX, 0), RCX), "48 0f c1 08"); /* without a lock */
    WRITES(put_dec_word(&writer, based(RAX, 8)), "66 ff 48 08");
    WRITES(put_jmp_register(&writer, R11), "41 ff e3");
    WRITES(put_rdtsc(&writer), "0f 31");
    WRITES(arch_put_return(&writer), "c3");
}

START_TEST(jumps_are_bound_forwards_and_backwards)
{
    const uint32_t forwards = put_jump(&writer, IF_ZERO);
    const uint32_t backwards = put_jump(&writer, ALWAYS);
    arch_bind(&writer, forwards, writer_here(&writer));
    arch_bind(&writer, backwards, 0);
    ck_assert_uint_eq(writer.fixups.count, 0);
    assert_written("0f 84 05 00 00 00 e9 f5 ff ff ff");
}

/* Instructions from address 0x1000, rewritten at offset 0 with 16 bytes pushed. */
static const struct {
    void (*put)(struct writer *, const struct instruction *, const uint8_t *);
    const char *in;
    const char *out;
    uint32_t fixup; /* where the distance to the module is to be added */
} rewrites[] = {
    /* mov rbp, rsp */
    {put_copy, "48 89 e5", "48 89 e5", 0},
    /* lea rax, [rip+0x20] */
    {put_copy, "48 8d 05 20 00 00 00", "48 8d 05 20 10 00 00", 3},
    /* mov word [rip+0x20], 0x1234 */
    {put_copy, "66 c7 05 20 00 00 00 34 12", "66 c7 05 20 10 00 00 34 12", 3},
    /* vpternlogd zmm0, zmm1, [rip+0x40], 0x96 */
    {put_copy, "62 f3 75 48 25 05 40 00 00 00 96", "62 f3 75 48 25 05 40 10 00 00 96", 6},
    /* jmp r11 */
    {put_load_operand, "41 ff e3", "49 8b c3", 0},
    /* notrack jmp [rdx+8*r9] */
    {put_load_operand, "3e 42 ff 24 ca", "4a 8b 04 ca", 0},
    /* jmp [rsp+8], which is now further up */
    {put_load_operand, "ff 64 24 08", "48 8b 84 24 18 00 00 00", 0},
    /* jmp [r12+8], which only looks like it */
    {put_load_operand, "41 ff 64 24 08", "49 8b 44 24 08", 0},
    /* jmp fs:[rax] */
    {put_load_operand, "64 ff 20", "64 48 8b 00", 0},
    /* call [rip+0x20] */
    {put_jmp_operand, "ff 15 20 00 00 00", "48 ff 25 1f 10 00 00", 3},
};

START_TEST(a_moved_instruction_keeps_its_operand)
{
    byte_array bytes = bytes_from_hex(rewrites[_i].in);
    struct instruction instruction;
    arch_decode(0, &(struct binary){0}, bytes.items, bytes.count, AT, &instruction);
    writer_stand_for(&writer, AT, 16);
    rewrites[_i].put(&writer, &instruction, bytes.items);
    free(bytes.items);
    ck_assert_uint_eq(writer.fixups.count, rewrites[_i].fixup != 0);
    ARRAY_EACH (fixup, writer.fixups)
        ck_assert_uint_eq(*fixup, rewrites[_i].fixup << FIXUP_KIND_BITS | FIXUP_MODULE_DISTANCE);
    assert_written(rewrites[_i].out);
}

START_TEST(rows_follow_the_stack_depth_of_every_instruction)
{
    static const uint32_t offsets_and_words[][2] = {{0, 0}, {5, 16}, {6, 17}, {9, 16}, {17, 0}};
    writer_stand_for(&writer, AT, 0);
    put_deepen_stack(&writer, 128);
    put_push(&writer, RAX);
    put_rdtsc(&writer);
    put_pop(&writer, RAX);
    put_deepen_stack(&writer, -128);
    ck_assert_uint_eq(writer.rows.count, COUNT_OF(offsets_and_words));
    for (size_t i = 0; i < COUNT_OF(offsets_and_words); i++) {
        ck_assert_uint_eq(writer.rows.items[i].origin, AT);
        ck_assert_uint_eq(writer.rows.items[i].offset_and_depth,
                          offsets_and_words[i][0] << ROW_DEPTH_BITS | offsets_and_words[i][1]);
    }
    assert_written("48 8d 64 24 80 50 0f 31 58 48 8d a4 24 80 00 00 00");
}

void writer_add_tests(TCase *tests)
{
    tcase_add_test(tests, memory_operands_take_their_shortest_form);
    tcase_add_test(tests, each_form_has_its_encoding);
    tcase_add_test(tests, jumps_are_bound_forwards_and_backwards);
    ADD_TABLE_TEST(tests, a_moved_instruction_keeps_its_operand, rewrites);
    tcase_add_test(tests, rows_follow_the_stack_depth_of_every_instruction);
}
