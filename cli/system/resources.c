#include "system/resources.h"

#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "support/memory.h"

static const double KIB = 1024, MIB = 1024 * 1024;

/* The number after `key`, at the start of a line of one of the kernel's files. */
static double number_in(const char *path, const char *key, double otherwise)
{
    FILE *file = fopen(path, "re");
    char line[256], *end;
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        const double number = strtod(line + strlen(key), &end);
        otherwise = end > line + strlen(key) ? number : otherwise;
        break;
    }
    if (file)
        fclose(file);
    return otherwise;
}

/* The lowest limit of a control group and of those that it lies in. Overwrites `group`. */
static double group_limit(const char *root, char *group, const char *name)
{
    double limit = INFINITY;
    for (char *end = strchr(group, '\n'); end; end = strrchr(group, '/')) {
        *end = '\0';
        char *path = format_text("%s%s/%s", root, group, name);
        limit = fmin(limit, number_in(path, "", INFINITY));
        free(path);
    }
    return limit;
}

/* What a container or a batch system allows. */
static double container_limit(void)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    double limit = INFINITY;
    for (char line[1024]; file && fgets(line, sizeof line, file);) {
        char *older = strstr(line, ":memory:");
        if (older)
            limit = fmin(limit, group_limit("/sys/fs/cgroup/memory", older + strlen(":memory:"),
                                            "memory.limit_in_bytes"));
        else if (strncmp(line, "0::", 3) == 0)
            limit = fmin(limit, group_limit("/sys/fs/cgroup", line + 3, "memory.max"));
    }
    if (file)
        fclose(file);
    return limit;
}

double memory_available(void)
{
    return fmin(KIB * number_in("/proc/meminfo", "MemAvailable:", 4 * MIB), container_limit());
}

/* These limits count address space, of which each thread would by default reserve 72 MiB for its
 * stack and heap. */
static double left_by_ulimit(int resource, const char *used)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    mallopt(M_ARENA_MAX, 1);
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    pthread_attr_setstacksize(&defaults, (size_t)MIB);
    pthread_setattr_default_np(&defaults);
    pthread_attr_destroy(&defaults);
    return (double)limit.rlim_cur - KIB * number_in("/proc/self/status", used, 0);
}

double memory_left_by_ulimit(double n_threads)
{
    return fmin(left_by_ulimit(RLIMIT_AS, "VmSize:"), left_by_ulimit(RLIMIT_DATA, "VmData:")) -
           MIB * n_threads;
}
