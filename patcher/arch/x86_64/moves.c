/* Writes moved instructions, and the patches that lead to them.
 *
 * A moved call becomes `push original return address; jmp callee`. Where it ends the run, the door
 * is itself a call that ends where the original did, and the stub drops that return address first.
 * That keeps the processor's return predictor in step. */
#include "patcher/arch/x86_64/doors.h"
#include "patcher/arch/x86_64/encoder.h"
#include "patcher/arch/x86_64/shape.h"

const uint32_t arch_jump_bytes = LONG_JUMP_BYTES;
const uint32_t arch_short_jump_reach = SHORT_JUMP_REACH;

uint32_t arch_put_jump(struct writer *writer, const struct instruction *branch)
{
    return put_jump(writer, branch ? branch->operand : ALWAYS);
}

uint32_t arch_put_jump_unless(struct writer *writer, const struct instruction *branch)
{
    return put_jump(writer, branch->operand ^ 1U);
}

static void put_call(struct writer *writer, const struct instruction *call, const uint8_t *bytes)
{
    const uint32_t push_site = put_push_literal(writer);
    if (call->kind == KIND_CALL)
        arch_bind_to_module(writer, put_jump(writer, ALWAYS), call->target);
    else
        put_jmp_operand(writer, call, bytes);
    const uint64_t return_address = instruction_end(call);
    const uint32_t literal = bytes_append(&writer->bytes, &return_address, 8, 8);
    writer_fixup(writer, literal, FIXUP_MODULE_ADDRESS);
    arch_bind(writer, push_site, literal);
}

void arch_put_moved(struct writer *writer, const struct instruction *instruction,
                    const uint8_t *bytes)
{
    if (instruction_is_call(instruction))
        put_call(writer, instruction, bytes);
    else
        put_copy(writer, instruction, bytes);
}

/* The length up to the end of the call that the run from this door surely ends in, or 0. */
static uint32_t length_through_call(const struct region *region, const struct instruction *door,
                                    uint32_t room)
{
    const struct instruction *at = door;
    while (instruction_continues_in_stub(at) && at->kind != KIND_BRANCH &&
           at + 1 < region->code + region->code_count)
        at++;
    const uint32_t length = instruction_end(at) - door->address;
    return at->marks & MARK_MOVED && instruction_is_call(at) && length <= room &&
                   length >= LONG_JUMP_BYTES
               ? length
               : 0;
}

bool arch_open_door(struct writer *writer, const struct module *module, const struct region *region,
                    struct instruction *door, struct patch *patch)
{
    if (!doors_is_door(region, door))
        return false;
    const uint32_t room = doors_room(module, region, door, NULL);
    if (room < LONG_JUMP_BYTES)
        return false;
    const bool starts_run = door == region->code || !instruction_continues_in_stub(door - 1);
    const uint32_t call_length = starts_run ? length_through_call(region, door, room) : 0;
    *patch = (struct patch){.address = door->address,
                            .target = writer_here(writer),
                            .kind = call_length ? PATCH_CALL : PATCH_JUMP,
                            .length = (uint8_t)(call_length ? call_length : LONG_JUMP_BYTES)};
    if (call_length) {
        writer_stand_for(writer, door->address | ROW_IS_PROBE, 8);
        put_deepen_stack(writer, -8);
    }
    return true;
}

bool arch_open_door_to_slot(const struct module *module, const struct region *region,
                            struct instruction *door, uint32_t slot, struct patch *patch)
{
    *patch = (struct patch){.address = door->address,
                            .target = slot,
                            .kind = PATCH_SHORT_JUMP,
                            .length = SHORT_JUMP_BYTES};
    return doors_is_door(region, door) && doors_room(module, region, door, NULL) < LONG_JUMP_BYTES;
}

struct patch arch_retarget(const struct instruction *jump, uint32_t stub)
{
    return (struct patch){.address = instruction_end(jump) - (uint32_t)sizeof(int32_t),
                          .target = stub,
                          .kind = PATCH_RETARGET,
                          .length = sizeof(int32_t)};
}

bool arch_can_write_patch(const struct patch *patch)
{
    const int64_t distance = (int64_t)patch->target - patch->address - patch->length;
    switch (patch->kind) {
    case PATCH_JUMP:
        return patch->length == LONG_JUMP_BYTES;
    case PATCH_SHORT_JUMP:
        return patch->length == SHORT_JUMP_BYTES && distance >= INT8_MIN && distance <= INT8_MAX;
    case PATCH_RETARGET:
        return patch->length == sizeof(int32_t);
    case PATCH_CALL:
        return patch->length >= LONG_JUMP_BYTES && patch->length <= LONGEST_INSTRUCTION;
    default:
        return false;
    }
}
