#include "runtime/harvest/stacks/arch/arch.h"

#include <libunwind.h>
#include <string.h>

bool arch_kept_return_address(const struct kept_stack *stack, uint64_t *address)
{
    if (stack->size < sizeof *address)
        return false;
    memcpy(address, stack->bytes, sizeof *address);
    return true;
}

bool arch_kept_register(const struct kept_stack *stack, int number, uint64_t *value)
{
    if (number == UNW_X86_64_RSP)
        *value = stack->stack_pointer + sizeof *value;
    else if (number == UNW_X86_64_RBP)
        *value = stack->frame_pointer;
    else
        return false;
    return true;
}
