#include "system/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/memory.h"

static file_facts facts_of(const struct stat *s)
{
    const uint64_t changed =
        (uint64_t)s->st_mtim.tv_sec * 1000000000 + (uint64_t)s->st_mtim.tv_nsec;
    return (file_facts){true,      S_ISREG(s->st_mode), S_ISDIR(s->st_mode),
                        s->st_dev, s->st_ino,           (size_t)s->st_size,
                        changed};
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

bool may_replace(const char *path)
{
    struct stat status;
    char *real = realpath(path, NULL);
    errno = EACCES;
    const bool allowed = real && stat(real, &status) == 0 && status.st_mode & 0222 &&
                         access(real, W_OK) == 0 && access(dirname(real), W_OK | X_OK) == 0;
    free(real);
    return allowed;
}

bool names_a_descriptor(const char *path)
{
    return fnmatch("/dev/std*", path, 0) == 0 || fnmatch("/dev/fd/*", path, 0) == 0 ||
           fnmatch("/proc/*/fd/*", path, 0) == 0;
}

bool create_empty(const char *path, const char *like)
{
    struct stat model;
    const bool copies = like && stat(like, &model) == 0;
    const int descriptor = open(path, O_WRONLY | O_CREAT, copies ? 0600 : 0666);
    if (descriptor >= 0 && copies) {
        (void)!fchown(descriptor, model.st_uid, model.st_gid); /* as far as that is allowed */
        (void)fchmod(descriptor, model.st_mode & 0777);
    }
    return descriptor >= 0 && close(descriptor) == 0;
}

void remove_if_empty(const char *path)
{
    char *real = realpath(path, NULL);
    if (real && facts_of_path(real).size == 0)
        unlink(real);
    free(real);
}

bool create_folder(const char *path)
{
    return mkdir(path, 0777) == 0;
}

void remove_empty_folder(const char *path)
{
    rmdir(path);
}

int open_to_read(const char *path)
{
    return open(path, O_RDONLY);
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
