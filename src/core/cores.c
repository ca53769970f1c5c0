/* A thread that has to share its core holds up its team, which then runs slower than one thread
 * alone. So each such loss lowers a limit on the size of teams. After a rest the limit doubles by
 * steps, and each time that turns out too soon, the next rest is twice as long. */
#include "core/cores.h"

#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/system.h"

/* In seconds. A thread has lost its core if, in a window, it waited for it that long and for that
 * fraction of the time. */
static const double WINDOW = 2e-3, LEAST_LOSS = 1e-3, LEAST_FRACTION = 0.2;
static const double SHORTEST_REST = 0.01, LONGEST_REST = 0.32, STEP = 0.01, TOO_SOON = 0.08;

static _Atomic double limit = INFINITY, rest, rest_ends;

static _Thread_local struct {
    double began;
    bmx_thread_usage usage;
} window;

/* The first two numbers of a file. Any that is not there stays as it was. */
static void read_numbers(const char *folder, const char *name, double *first, double *second)
{
    char path[2048], text[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *end = text;
    const long long number = fgets(text, sizeof text, file) ? strtoll(text, &end, 10) : 0;
    if (number > 0)
        *first = (double)number;
    if (number > 0 && *end == ' ')
        *second = (double)strtoll(end, NULL, 10);
    fclose(file);
}

double bmx_cpu_quota(void)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    double least = INFINITY;
    /* A line is "0::GROUP" in version 2, and such as "4:cpu,cpuacct:GROUP" in version 1. */
    for (char line[1024]; file && fgets(line, sizeof line, file);) {
        const bool older = strstr(line, ":cpu:") || strstr(line, ":cpu,") || strstr(line, ",cpu:");
        char *group = strchr(line, '/');
        if (!group || (!older && strncmp(line, "0::", 3) != 0))
            continue;
        for (char *end = strchr(group, '\n'); end; end = strrchr(group, '/')) {
            *end = '\0';
            char folder[1100];
            snprintf(folder, sizeof folder, "/sys/fs/cgroup%s%s", older ? "/cpu" : "", group);
            double quota = INFINITY, period = 1;
            read_numbers(folder, older ? "cpu.cfs_quota_us" : "cpu.max", &quota, &period);
            if (older)
                read_numbers(folder, "cpu.cfs_period_us", &period, &period);
            least = fmin(least, quota / period);
        }
    }
    if (file)
        fclose(file);
    return least;
}

size_t bmx_core_count(void)
{
    static atomic_size_t count;
    if (!count)
        count = (size_t)fmax(fmin(omp_get_num_procs(), ceil(bmx_cpu_quota())), 1);
    return count;
}

void bmx_use_all_cores(void)
{
    if (!getenv("OMP_PROC_BIND") && !getenv("OMP_PLACES") && !getenv("GOMP_CPU_AFFINITY"))
        return;
    cpu_set_t all;
    CPU_ZERO(&all);
    for (int place = 0, ids[CPU_SETSIZE]; place < omp_get_num_places(); place++) {
        const int count = omp_get_place_num_procs(place);
        if (count > CPU_SETSIZE)
            return;
        omp_get_place_proc_ids(place, ids);
        for (int i = 0; i < count; i++)
            CPU_SET(ids[i], &all);
    }
    if (CPU_COUNT(&all) > 0)
        sched_setaffinity(0, sizeof all, &all);
}

static double limit_at(double now)
{
    const double steps = ceil((now - rest_ends) / STEP);
    return steps > 0 ? ldexp(limit, (int)fmin(steps, 64)) : limit;
}

/* Threads may race here, which at worst misses one loss. */
static void note_loss(size_t threads, double now)
{
    limit = fmax(fmin(limit_at(now), (double)threads) - 1, 1);
    if (now > rest_ends)
        rest = now - rest_ends < TOO_SOON ? fmin(2 * rest, LONGEST_REST) : SHORTEST_REST;
    rest_ends = now + rest;
}

double bmx_restart_watch(void)
{
    window.usage = bmx_own_usage();
    return window.began = bmx_seconds();
}

size_t bmx_threads_that_fit(size_t threads, double now)
{
    if (threads > bmx_core_count()) /* whoever asks for that many means them to share */
        return threads;
    const double elapsed = now - window.began;
    if (elapsed >= WINDOW) {
        const bmx_thread_usage before = window.usage;
        const bool watched = window.began > 0;
        bmx_restart_watch();
        const double lost = elapsed - (window.usage.seconds - before.seconds);
        if (watched && window.usage.sleeps == before.sleeps &&
            window.usage.preemptions > before.preemptions &&
            lost > fmax(LEAST_LOSS, LEAST_FRACTION * elapsed))
            note_loss(threads, now);
    }
    return (size_t)fmin(limit_at(now), (double)threads);
}
