#include "system/files.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/memory.h"

static file_facts facts_of(const struct stat *s)
{
    const uint64_t changed =
        (uint64_t)s->st_mtim.tv_sec * 1000000000 + (uint64_t)s->st_mtim.tv_nsec;
    return (file_facts){true,      S_ISREG(s->st_mode), s->st_dev,
                        s->st_ino, (size_t)s->st_size,  changed};
}

file_facts facts_of_path(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? facts_of(&status) : (file_facts){0};
}

file_facts facts_of_descriptor(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 ? facts_of(&status) : (file_facts){0};
}

bool is_same_file(file_facts a, file_facts b)
{
    return a.exists && b.exists && a.disk == b.disk && a.number == b.number;
}

bool may_read(const char *path)
{
    return access(path, R_OK) == 0;
}

bool may_create(const char *path)
{
    char *copy = format_text("%s", path);
    const bool allowed = access(dirname(copy), W_OK | X_OK) == 0;
    free(copy);
    return allowed;
}

int open_to_read(const char *path)
{
    return path ? open(path, O_RDONLY) : dup(STDIN_FILENO);
}

void close_descriptor(int descriptor)
{
    close(descriptor);
}

ptrdiff_t read_at_offset(int descriptor, void *buffer, size_t size, uint64_t offset)
{
    return pread(descriptor, buffer, size, (off_t)offset);
}

/* /tmp is often in memory itself. */
const char *temporary_folder(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/var/tmp";
}

FILE *open_temporary(void)
{
    char *path = format_text("%s/bellmix-XXXXXX", temporary_folder());
    const int descriptor = mkstemp(path);
    FILE *file = descriptor >= 0 && unlink(path) == 0 ? fdopen(descriptor, "w+") : NULL;
    free(path);
    return file;
}

const void *map_file(int descriptor, size_t offset, size_t size, mapping *made)
{
    const size_t before = offset % (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, before + size, PROT_READ, MAP_SHARED | MAP_POPULATE, descriptor,
                        (off_t)(offset - before));
    if (memory == MAP_FAILED)
        return NULL;
    *made = (mapping){memory, before + size};
    return memory + before;
}

void unmap_file(mapping *made)
{
    if (made->memory)
        munmap(made->memory, made->size);
    *made = (mapping){0};
}
