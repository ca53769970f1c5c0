#include "core/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/error.h"

double bmx_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void bmx_yield(void)
{
    sched_yield();
}

void bmx_before_fork(void (*handler)(void))
{
    pthread_atfork(handler, NULL, NULL);
}

bmx_any_fn bmx_load_function(const char *library, const char *name, const char **why)
{
    void *loaded = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    void *found = loaded ? dlsym(loaded, name) : NULL;
    *why = found ? NULL : dlerror();
    return (bmx_any_fn)found;
}

static bool write_and_close(int file, const char *bytes, size_t size, bool sync)
{
    bool ok = file >= 0;
    while (ok && size) {
        const ssize_t written = write(file, bytes, size);
        ok = written >= 0 || errno == EINTR;
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
        }
    }
    ok = ok && (!sync || fsync(file) == 0);
    const int cause = errno;
    const bool closed = file >= 0 && close(file) == 0;
    if (!ok)
        errno = cause;
    return ok && closed;
}

static bool write_and_rename(const char *target, const struct stat *old, const void *bytes,
                             size_t size)
{
    static atomic_uint serial;
    const char *slash = strrchr(target, '/');
    char *temporary = NULL;
    if (asprintf(&temporary, "%.*s.bellmix-%ld-%u-%.0f.tmp", slash ? (int)(slash + 1 - target) : 0,
                 target, (long)getpid(), atomic_fetch_add(&serial, 1), 1e6 * bmx_seconds()) < 0)
        return false;
    const int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0 && old)
        (void)fchmod(file, old->st_mode & 0777); /* some file systems have no modes */
    const bool ok = write_and_close(file, bytes, size, true) && rename(temporary, target) == 0;
    const int cause = errno;
    if (!ok && file >= 0)
        unlink(temporary);
    free(temporary);
    errno = cause;
    return ok;
}

bmx_status bmx_write_whole_file(const char *path, const void *bytes, size_t size)
{
    struct stat old;
    bool ok;
    if (stat(path, &old) != 0) {
        ok = write_and_rename(path, NULL, bytes, size);
    } else if (S_ISREG(old.st_mode)) {
        char *target = realpath(path, NULL);
        ok = target && write_and_rename(target, &old, bytes, size);
        free(target);
    } else {
        ok = write_and_close(open(path, O_WRONLY | O_CLOEXEC), bytes, size, false);
    }
    if (ok)
        return BMX_OK;
    return bmx_fail(errno == ENOMEM ? BMX_ERR_MEMORY : BMX_ERR_IO, "cannot write %s: %s", path,
                    strerror(errno));
}
