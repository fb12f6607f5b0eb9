#include "patcher/arch/arch.h"
#include "tests/unit/unit.h"

enum {
    AT = 0x1000,
    ORIGIN = 0x400000,
    /* Each row states all of these. */
    PLACEMENT_TRAITS = TRAIT_SHORT | TRAIT_PC_RELATIVE | TRAIT_IMMOVABLE | TRAIT_RED_ZONE,
    RIP = TRAIT_PC_RELATIVE,
};

static const struct form {
    const char *bytes;
    const char *assembly;
    enum instruction_kind kind;
    uint16_t traits;
    int32_t distance; /* of its target from its end, if it has one */
} forms[] = {
    {"55", "push rbp", KIND_PUSH, 0, 0},
    {"48 89 e5", "mov rbp, rsp", KIND_PLAIN, 0, 0},
    {"48 b8 01 02 03 04 05 06 07 08", "movabs rax, imm64", KIND_PLAIN, 0, 0},
    {"f3 0f 1e fa", "endbr64", KIND_GUARD, TRAIT_IMMOVABLE, 0},
    {"66 2e 0f 1f 84 00 00 00 00 00", "cs nop [rax+rax]", KIND_FILLER, 0, 0},
    {"cc", "int3", KIND_FILLER, TRAIT_IMMOVABLE, 0},
    {"0f 05", "syscall", KIND_PLAIN, TRAIT_IMMOVABLE, 0},
    {"0f 0b", "ud2", KIND_TRAP, TRAIT_IMMOVABLE, 0},
    {"c3", "ret", KIND_RETURN, 0, 0},
    {"f3 c3", "rep ret", KIND_RETURN, 0, 0},
    {"c2 08 00", "ret 8", KIND_RETURN, 0, 0},
    {"48 89 7c 24 f8", "mov [rsp-8], rdi", KIND_PLAIN, TRAIT_RED_ZONE, 0},
    {"48 89 7c 24 08", "mov [rsp+8], rdi", KIND_PLAIN, 0, 0},
    {"49 89 7c 24 f8", "mov [r12-8], rdi", KIND_PLAIN, 0, 0},

    {"e8 10 00 00 00", "call +0x10", KIND_CALL, 0, 0x10},
    {"e9 f0 ff ff ff", "jmp -0x10", KIND_JUMP, 0, -0x10},
    {"f2 e9 10 00 00 00", "bnd jmp +0x10", KIND_JUMP, 0, 0x10},
    {"eb fe", "jmp short -2", KIND_JUMP, TRAIT_SHORT, -2},
    {"74 7f", "je short +0x7f", KIND_BRANCH, TRAIT_SHORT, 0x7f},
    {"0f 85 00 01 00 00", "jne +0x100", KIND_BRANCH, 0, 0x100},
    {"ff d0", "call rax", KIND_INDIRECT_CALL, 0, 0},
    {"3e ff e0", "notrack jmp rax", KIND_INDIRECT_JUMP, 0, 0},
    {"ff 25 20 00 00 00", "jmp [rip+0x20]", KIND_INDIRECT_JUMP, RIP, 0x20},
    {"48 8d 05 20 00 00 00", "lea rax, [rip+0x20]", KIND_PLAIN, RIP, 0x20},
    {"c7 05 20 00 00 00 01 00 00 00", "mov dword [rip+0x20], 1", KIND_PLAIN, RIP, 0x20},

    /* Capstone gives a wrong displacement size after a 66 prefix, */
    {"66 0f 6f 05 00 00 01 00", "movdqa xmm0, [rip+0x10000]", KIND_PLAIN, RIP, 0x10000},
    {"66 c7 05 00 00 01 00 34 12", "mov word [rip+0x10000], 0x1234", KIND_PLAIN, RIP, 0x10000},
    /* decodes ud1 too short, */
    {"0f b9 c0", "ud1 eax, eax", KIND_TRAP, TRAIT_IMMOVABLE, 0},
    {"67 0f b9 40 16", "ud1 eax, [eax+0x16]", KIND_TRAP, TRAIT_IMMOVABLE, 0},
    /* does not count loop as a jump, */
    {"e2 f0", "loop -0x10", KIND_BRANCH, TRAIT_SHORT | TRAIT_IMMOVABLE, -0x10},
    {"e3 10", "jrcxz +0x10", KIND_BRANCH, TRAIT_SHORT | TRAIT_IMMOVABLE, 0x10},
    {"c7 f8 10 00 00 00", "xbegin +0x10", KIND_BRANCH, TRAIT_IMMOVABLE, 0x10},
    /* in version 5 takes far transfers for near ones, */
    {"ff 18", "call far [rax]", KIND_PLAIN, TRAIT_IMMOVABLE, 0},
    {"ff 28", "jmp far [rax]", KIND_TRAP, TRAIT_IMMOVABLE, 0},
    /* and in version 4 lacks much of AVX-512 and of the newer system instructions. */
    {"c5 f8 77", "vzeroupper", KIND_PLAIN, 0, 0},
    {"c5 fb 93 c0", "kmovd eax, k0", KIND_PLAIN, 0, 0},
    {"c4 e1 f9 98 c8", "kortestd k1, k0", KIND_PLAIN, 0, 0},
    {"62 e1 fe 48 6f 06", "vmovdqu64 zmm16, [rsi]", KIND_PLAIN, 0, 0},
    {"62 f3 7d 20 3f 47 01 00", "vpcmpeqb k0, ymm16, [rdi+0x20]", KIND_PLAIN, 0, 0},
    {"62 b2 66 20 26 c3", "vptestnmb k0, ymm19, ymm19", KIND_PLAIN, 0, 0},
    {"62 f1 7d 48 72 e1 03", "vpsrad zmm0, zmm1, 3", KIND_PLAIN, 0, 0},
    {"62 f2 7d 49 90 84 8f 01 01 00 00", "vpgatherdd zmm0{k1}, [rdi+4*zmm1+0x101]", KIND_PLAIN, 0,
     0},
    {"62 f3 75 48 25 05 40 00 00 00 96", "vpternlogd zmm0, zmm1, [rip+0x40], 0x96", KIND_PLAIN, RIP,
     0x40},
    {"62 f5 74 48 58 c2", "vaddph zmm0, zmm1, zmm2", KIND_PLAIN, 0, 0},
    {"0f 1c 05 20 00 00 00", "cldemote [rip+0x20]", KIND_PLAIN, RIP | TRAIT_IMMOVABLE, 0x20},
    {"f3 48 0f 1e c8", "rdsspq rax", KIND_PLAIN, TRAIT_IMMOVABLE, 0},
};

static struct instruction decode(const char *hex, uint32_t bytes_cut, bool is_fixed)
{
    const struct binary binary = {.origin = ORIGIN, .span = 0x100000, .is_fixed = is_fixed};
    byte_array bytes = bytes_from_hex(hex);
    struct instruction instruction;
    arch_decode(0, &binary, bytes.items, bytes.count - bytes_cut, AT, &instruction);
    free(bytes.items);
    return instruction;
}

static void check_form(const struct form *form)
{
    const struct instruction got = decode(form->bytes, 0, false);
    const uint32_t length = (strlen(form->bytes) + 1) / 3;
    const uint32_t target = form->distance ? AT + length + form->distance : NO_ADDRESS;
    ck_assert_msg(got.length == length && got.kind == form->kind && got.target == target &&
                      (got.traits & PLACEMENT_TRAITS) == form->traits,
                  "%s: length %d, kind %d, target %#x, traits %#x", form->assembly, got.length,
                  got.kind, got.target, got.traits);
}

START_TEST(an_instruction_has_its_length_kind_and_target)
{
    check_form(&forms[_i]);
}

START_TEST(a_remembered_shape_decodes_like_a_new_one)
{
    for (size_t i = 0; i < 2 * COUNT_OF(forms); i++)
        check_form(&forms[i % COUNT_OF(forms)]);
    check_form(&(struct form){"e8 20 00 00 00", "call +0x20", KIND_CALL, 0, 0x20});
}

START_TEST(an_instruction_that_is_cut_off_is_invalid)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        ck_assert_msg(decode(forms[i].bytes, 1, false).kind == KIND_INVALID, "%s",
                      forms[i].assembly);
}

START_TEST(unknown_bytes_are_one_immovable_byte)
{
    static const char *const unknown[] = {"06 90 90", "ff ff 90",
                                          "66 66 66 66 66 66 66 66 66 66 66 66 66 66 66 90"};
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        const struct instruction got = decode(unknown[i], 0, false);
        ck_assert_int_eq(got.kind, KIND_INVALID);
        ck_assert_int_eq(got.length, 1);
        ck_assert(got.traits & TRAIT_IMMOVABLE);
    }
}

START_TEST(a_constant_is_an_address_only_within_a_fixed_binary)
{
    ck_assert_uint_eq(decode("b8 00 20 40 00", 0, true).target, 0x2000); /* mov eax, 0x402000 */
    ck_assert_uint_eq(decode("b8 00 20 40 00", 0, false).target, NO_ADDRESS);
    ck_assert_uint_eq(decode("b8 2a 00 00 00", 0, true).target, NO_ADDRESS); /* mov eax, 42 */
}

static const struct {
    const char *bytes;
    uint16_t traits;
} flag_uses[] = {
    {"48 85 ff", TRAIT_SETS_FLAGS},     /* test rdi, rdi */
    {"66 0f 2e c1", TRAIT_SETS_FLAGS},  /* ucomisd xmm0, xmm1 */
    {"74 00", TRAIT_READS_FLAGS},       /* je */
    {"0f 94 c0", TRAIT_READS_FLAGS},    /* sete al */
    {"48 0f 44 c7", TRAIT_READS_FLAGS}, /* cmove rax, rdi */
    {"48 11 f8", TRAIT_READS_FLAGS},    /* adc rax, rdi */
    {"48 8d 47 01", 0},                 /* lea rax, [rdi+1] */
    {"0f 28 c1", 0},                    /* movaps xmm0, xmm1 */
};

START_TEST(use_of_the_flags_is_known)
{
    const struct instruction got = decode(flag_uses[_i].bytes, 0, false);
    ck_assert_uint_eq(got.traits & (TRAIT_READS_FLAGS | TRAIT_SETS_FLAGS), flag_uses[_i].traits);
}

void decoder_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, an_instruction_has_its_length_kind_and_target, forms);
    tcase_add_test(tests, a_remembered_shape_decodes_like_a_new_one);
    tcase_add_test(tests, an_instruction_that_is_cut_off_is_invalid);
    tcase_add_test(tests, unknown_bytes_are_one_immovable_byte);
    tcase_add_test(tests, a_constant_is_an_address_only_within_a_fixed_binary);
    ADD_TABLE_TEST(tests, use_of_the_flags_is_known, flag_uses);
}
