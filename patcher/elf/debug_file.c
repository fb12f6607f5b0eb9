#include "patcher/elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libgen.h>
#include <string.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

void debug_file_candidates(const struct binary *binary, string_array *paths)
{
    const char *id = binary->build_id;
    if (id)
        ARRAY_PUSH(*paths, xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2));
    GElf_Word crc = 0;
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &crc);
    if (!link)
        return;
    char *real_path = lrealpath(binary->path);
    const char *folder = dirname(real_path);
    ARRAY_PUSH(*paths, xasprintf("%s/%s", folder, link));
    ARRAY_PUSH(*paths, xasprintf("%s/.debug/%s", folder, link));
    ARRAY_PUSH(*paths, xasprintf(DEBUG_ROOT "%s/%s", folder, link));
    free(real_path);
}

static bool belongs_to(Elf *candidate, const struct binary *binary)
{
    if (binary->build_id) {
        char *id = elf_build_id(candidate);
        const bool is_same = id && strcmp(id, binary->build_id) == 0;
        free(id);
        return is_same;
    }
    GElf_Word crc = 0;
    size_t size = 0;
    const char *bytes = elf_rawfile(candidate, &size);
    return dwelf_elf_gnu_debuglink(binary->elf, &crc) && bytes &&
           crc32_z(0, (const Bytef *)bytes, size) == crc &&
           !dwelf_elf_gnu_debuglink(candidate, &crc);
}

Elf *debug_file_open(const struct binary *binary)
{
    string_array paths = {0};
    debug_file_candidates(binary, &paths);
    Elf *found = NULL;
    ARRAY_EACH (path, paths) {
        if (elf_open(*path, &found) == NULL && belongs_to(found, binary))
            break;
        elf_end(found);
        found = NULL;
    }
    strings_free(&paths);
    return found;
}
