/* Why a function is skipped, or counted without being timed. */
#ifndef PATCHER_CODE_REFUSAL_H
#define PATCHER_CODE_REFUSAL_H

#define REFUSALS(X)                                                                                \
    X(GO, "Go code: its stacks are small and move, and its runtime must know every address")       \
    X(MONO, "Mono's precompiled code: its runtime reads it, and must know every address")          \
    X(LINKAGE_STUB, "it is a linkage stub: probe the function that it leads to")                   \
    X(TEXT_RELOCATIONS, "the loader rewrites this module's code (text relocations)")               \
    X(V8_BUILTIN, "JIT code: V8 copies its blob of builtins and walks their frames")               \
    X(KNOWN_BY_ADDRESS, "a signal handler recognises this code by its address")                    \
    X(NO_CALLER, "it is not called: a program or thread starts here, or a signal handler ends")    \
    X(UNDECODABLE, "it holds an instruction that cannot be decoded")                               \
    X(OVERLAPPING_CODE, "a jump lands in the middle of one of its instructions")                   \
    X(READ_AS_DATA, "its code is also read as data")                                               \
    X(CALLS_ITS_OWN_BODY, "it calls into its own body, as a retpoline thunk does")                 \
    X(BAD_EXCEPTION_TABLE, "its exception table cannot be read")                                   \
    X(TABLE_LOOPS_TO_ENTRY, "a jump table leads back to its first byte")                           \
    X(UNKNOWN_TARGETS, "it has an indirect jump whose targets cannot all be found")                \
    X(NO_ROOM_AT_ENTRY, "there is no room for a jump at its entry")                                \
    X(NO_ROOM_AT_EXIT, "there is no room for a jump at one of its exits")                          \
    X(RUNS_ON, "it runs on into the code that follows it")                                         \
    X(SHARES_FRAME, "it jumps into another function with its own frame still on the stack")        \
    X(TOO_LARGE, "the stubs of its module would take over 128 MB: select fewer functions")         \
    X(TOO_MANY, "the limit of 524,287 selected functions in a process is reached")

enum refusal {
    REFUSAL_NONE,
#define X(name, text) REFUSAL_##name,
    REFUSALS(X)
#undef X
    REFUSAL_COUNT
};

static inline const char *refusal_text(enum refusal refusal)
{
    static const char *const texts[] = {
#define X(name, text) [REFUSAL_##name] = (text),
        REFUSALS(X)
#undef X
    };
    return texts[refusal];
}

#endif
