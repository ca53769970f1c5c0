#include "support/budget.h"

#include <malloc.h>
#include <math.h>
#include <omp.h>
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

/* The lowest limit of a control group and of those that it lies in. Spoils `group`. */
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

static double thread_count(const bmx_compute *compute)
{
    return compute->n_threads ? (double)compute->n_threads : omp_get_max_threads();
}

/* These limits count address space, of which each thread would by default reserve 72 MiB for its
 * stack and heap. */
static double left_by_ulimit(int resource, const char *used, const bmx_compute *compute)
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
    return (double)limit.rlim_cur - KIB * number_in("/proc/self/status", used, 0) -
           MIB * thread_count(compute);
}

static size_t as_size(double bytes)
{
    return (size_t)fmin(fmax(bytes, 1), 0x1p62);
}

size_t memory_allowed(size_t requested, const bmx_compute *compute)
{
    const double left = fmin(left_by_ulimit(RLIMIT_AS, "VmSize:", compute),
                             left_by_ulimit(RLIMIT_DATA, "VmData:", compute));
    if (requested)
        return as_size(fmin((double)requested, left));
    const double available = KIB * number_in("/proc/meminfo", "MemAvailable:", 4 * MIB);
    return as_size(fmin(fmin(available, container_limit()) / 2, left));
}

size_t memory_for_whole_array(size_t requested)
{
    const size_t allowed = requested ? requested : memory_allowed(0, &(bmx_compute){0});
    return as_size(fmax((double)allowed, 64 * MIB));
}

size_t memory_of_fit(const bmx_fit_options *fit, size_t n_columns, size_t value_size,
                     const bmx_compute *compute)
{
    const double k = (double)fit->n_components, d = (double)n_columns;
    const double spread = fit->covariance == BMX_FULL   ? k * d * d
                          : fit->covariance == BMX_TIED ? d * d
                                                        : k * d;
    const double models = 10 * sizeof(double) * (2 * k * d + 1.5 * spread);
    const double n_sampled = fit->init || k == 1 ? 0 : fmax(32768, 64 * k);
    const double sample = n_sampled * (d * (double)(value_size + 8) + 100);
    const double scratch = fmin(2048 * (16 * d + 10 * k), 16 * MIB) + 512 * (k + d);
    return as_size(8 * MIB + models + sample + thread_count(compute) * scratch);
}
