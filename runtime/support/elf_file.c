#include "runtime/support/elf_file.h"

#include "runtime/support/names.h"
#include "runtime/support/paths.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

const char *elf_open(const char *path, Elf **elf)
{
    *elf = NULL;
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return strerror(errno);
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && elf_version(EV_CURRENT) != EV_NONE)
        *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    if (*elf && (elf_kind(*elf) != ELF_K_ELF || elf_cntl(*elf, ELF_C_FDREAD) != 0)) {
        elf_end(*elf);
        *elf = NULL;
    }
    close(file);
    return *elf ? NULL : "not an ELF file";
}

char *elf_build_id(Elf *elf)
{
    const void *id = NULL;
    const ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    return size > 0 ? name_in_hex(id, (size_t)size) : NULL;
}

void debug_file_candidates(Elf *elf, const char *path, string_array *paths)
{
    char *id = elf_build_id(elf);
    if (id)
        ARRAY_PUSH(*paths, xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2));
    free(id);
    GElf_Word crc = 0;
    const char *link = dwelf_elf_gnu_debuglink(elf, &crc);
    if (!link)
        return;
    char *real_path = path_resolve(path);
    const char *folder = dirname(real_path);
    ARRAY_PUSH(*paths, xasprintf("%s/%s", folder, link));
    ARRAY_PUSH(*paths, xasprintf("%s/.debug/%s", folder, link));
    ARRAY_PUSH(*paths, xasprintf(DEBUG_ROOT "%s/%s", folder, link));
    free(real_path);
}

static bool belongs_to(Elf *candidate, Elf *elf)
{
    const void *wanted = NULL;
    const void *id = NULL;
    const ssize_t id_size = dwelf_elf_gnu_build_id(elf, &wanted);
    if (id_size > 0)
        return dwelf_elf_gnu_build_id(candidate, &id) == id_size &&
               memcmp(id, wanted, (size_t)id_size) == 0;
    GElf_Word crc = 0;
    size_t size = 0;
    const char *bytes = elf_rawfile(candidate, &size);
    return dwelf_elf_gnu_debuglink(elf, &crc) && bytes &&
           crc32_z(0, (const Bytef *)bytes, size) == crc &&
           !dwelf_elf_gnu_debuglink(candidate, &crc);
}

char *debug_file_find(Elf *elf, const char *path)
{
    string_array paths = {0};
    debug_file_candidates(elf, path, &paths);
    char *found = NULL;
    for (uint32_t i = 0; i < paths.count && !found; i++) {
        Elf *candidate = NULL;
        if (!elf_open(paths.items[i], &candidate) && belongs_to(candidate, elf))
            found = xstrdup(paths.items[i]);
        elf_end(candidate);
    }
    strings_free(&paths);
    return found;
}

Elf *debug_file_open(Elf *elf, const char *path)
{
    char *found = debug_file_find(elf, path);
    Elf *debug_file = NULL;
    if (found)
        elf_open(found, &debug_file);
    free(found);
    return debug_file;
}
