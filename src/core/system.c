#include "core/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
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

void bmx_prefer_large_pages(void *memory, size_t size)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)memory % page;
    madvise((char *)memory + skipped, (size - skipped) / page * page, MADV_HUGEPAGE);
}

void bmx_yield(void)
{
    sched_yield();
}

void bmx_nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

bool bmx_start_thread(void *(*run)(void *argument), void *argument)
{
    sigset_t blocked, theirs;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS); /* a fault goes to the thread that made it */
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &theirs);
    pthread_t thread;
    const bool started = pthread_create(&thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &theirs, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

bmx_thread_usage bmx_own_usage(void)
{
    struct timespec used;
    struct rusage usage;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    getrusage(RUSAGE_THREAD, &usage);
    return (bmx_thread_usage){(double)used.tv_sec + 1e-9 * (double)used.tv_nsec, usage.ru_nvcsw,
                              usage.ru_nivcsw};
}

void bmx_in_forked_child(void (*handler)(void))
{
    pthread_atfork(NULL, NULL, handler);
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

static int folder_size(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* The number in a name such as /dev/fd/1 or /proc/self/fd/1, or -1 for any other name. */
static int descriptor_named(const char *path)
{
    char folder[PATH_MAX], real[PATH_MAX], ours[PATH_MAX], *end = NULL;
    const char *name = path + folder_size(path);
    const long number = strtol(name, &end, 10);
    snprintf(folder, sizeof folder, "%.*s.", folder_size(path), path);
    const bool named = end > name && !*end && number <= INT_MAX && realpath(folder, real) &&
                       (realpath("/proc/self/fd", ours) || realpath("/dev/fd", ours)) &&
                       strcmp(real, ours) == 0;
    return named ? (int)number : -1;
}

/* Follows symbolic links to a descriptor's name or a file, which need not exist. */
static bool follow_links(const char *path, char target[PATH_MAX])
{
    enum { MAX_LINKS = 40 };
    size_t kept = 0, size = strlen(path);
    char link[PATH_MAX];
    for (int n = 0; n < MAX_LINKS && kept + size < PATH_MAX; n++) {
        memcpy(target + kept, n ? link : path, size);
        target[kept + size] = '\0';
        const ssize_t got = descriptor_named(target) < 0 ? readlink(target, link, sizeof link) : -1;
        if (got <= 0)
            return true;
        size = (size_t)got;
        kept = *link == '/' ? 0 : (size_t)folder_size(target);
    }
    errno = kept + size < PATH_MAX ? ELOOP : ENAMETOOLONG;
    return false;
}

static bool write_and_rename(const char *target, const struct stat *old, const void *bytes,
                             size_t size)
{
    static atomic_uint serial;
    char *temporary = NULL;
    if (asprintf(&temporary, "%.*s.bellmix-%ld-%u-%.0f.tmp", folder_size(target), target,
                 (long)getpid(), atomic_fetch_add(&serial, 1), 1e6 * bmx_seconds()) < 0)
        return false;
    const int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    struct stat made;
    const bool other_owner = file >= 0 && old && fchown(file, old->st_uid, old->st_gid) != 0 &&
                             fstat(file, &made) == 0 &&
                             (made.st_uid != old->st_uid || made.st_gid != old->st_gid);
    if (file >= 0 && old)
        (void)fchmod(file, old->st_mode & 0777); /* some file systems have no modes */
    bool ok =
        write_and_close(file, bytes, size, true) && (other_owner || rename(temporary, target) == 0);
    const int cause = errno;
    if (file >= 0 && (!ok || other_owner))
        unlink(temporary);
    free(temporary);
    errno = cause;
    /* Only writing in place keeps another's file theirs. The copy has shown that there is room. */
    if (ok && other_owner)
        ok = write_and_close(open(target, O_WRONLY | O_TRUNC | O_CLOEXEC), bytes, size, true);
    return ok;
}

static bool write_target(const char *path, const char *target, const void *bytes, size_t size)
{
    const int descriptor = descriptor_named(target);
    if (descriptor >= 0) { /* opening the name would start again at the top of a file */
        fflush(descriptor == STDOUT_FILENO ? stdout : stderr);
        return write_and_close(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), bytes, size, false);
    }
    struct stat old;
    if (stat(path, &old) != 0)
        return write_and_rename(target, NULL, bytes, size);
    if (!S_ISREG(old.st_mode))
        return write_and_close(open(path, O_WRONLY | O_CLOEXEC), bytes, size, false);
    errno = EACCES; /* a file that nobody may write is safe from the superuser too */
    return old.st_mode & 0222 && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 &&
           write_and_rename(target, &old, bytes, size);
}

bmx_status bmx_write_whole_file(const char *path, const void *bytes, size_t size)
{
    char target[PATH_MAX];
    if (follow_links(path, target) && write_target(path, target, bytes, size))
        return BMX_OK;
    return bmx_fail(errno == ENOMEM ? BMX_ERR_MEMORY : BMX_ERR_IO, "cannot write %s: %s", path,
                    strerror(errno));
}
