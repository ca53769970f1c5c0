/* How many threads suit the machine. The program is linked with --wrap for what it pretends: the
 * clock, a thread's usage, sixteen cores, and the kernel's files. */
#include <omp.h>

#include "core/cores.h"
#include "core/system.h"
#include "core/threads.h"
#include "support.h"

double __wrap_bmx_seconds(void);
bmx_thread_usage __wrap_bmx_own_usage(void);
int __wrap_omp_get_num_procs(void);
FILE *__wrap_fopen(const char *path, const char *mode);

static double now = 1000;
static bmx_thread_usage usage;
static const char *const *files; /* paths and their contents by turns, then null */

double __wrap_bmx_seconds(void)
{
    return now;
}

bmx_thread_usage __wrap_bmx_own_usage(void)
{
    return usage;
}

int __wrap_omp_get_num_procs(void)
{
    return 16;
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
    for (const char *const *file = files; *file; file += 2)
        if (strcmp(path, file[0]) == 0)
            return fmemopen((void *)file[1], strlen(file[1]), mode);
    return NULL;
}

static const char GROUPS[] = "/proc/self/cgroup";

#define assert_quota(want, ...)                                                                    \
    (files = (const char *[]){__VA_ARGS__, NULL}, assert_true(bmx_cpu_quota() == (want)))

static void a_quota_is_the_lowest_of_any_enclosing_group(void **state)
{
    (void)state;
    assert_quota(INFINITY, NULL);
    assert_quota(INFINITY, GROUPS, "0::/\n", "/sys/fs/cgroup/cpu.max", "max 100000\n");
    assert_quota(0.5, GROUPS, "0::/\n", "/sys/fs/cgroup/cpu.max", "25000 50000\n");
    assert_quota(2, GROUPS, "0::/a/b/c\n", "/sys/fs/cgroup/a/b/c/cpu.max", "max 100000\n",
                 "/sys/fs/cgroup/a/b/cpu.max", "300000 100000\n", "/sys/fs/cgroup/a/cpu.max",
                 "200000 100000\n");
    assert_quota(INFINITY, GROUPS, "1:cpu:/\n0::/\n", "/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n",
                 "/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    /* Inside a container of version 1, its own group is mounted as the root. */
    assert_quota(3, GROUPS, "5:cpuset:/x\n4:cpu,cpuacct:/docker/1f\n",
                 "/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "150000\n",
                 "/sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n",
                 "/sys/fs/cgroup/cpu/x/cpu.cfs_quota_us", "1\n");
}

/* The number of cores is found once, so the next test has these eight too. */
static void the_default_keeps_to_the_quota(void **state)
{
    (void)state;
    assert_quota(7.5, GROUPS, "0::/\n", "/sys/fs/cgroup/cpu.max", "750000 100000\n");
    unsetenv("OMP_NUM_THREADS");
    omp_set_num_threads(16);
    assert_int_equal(bmx_thread_limit(&(bmx_compute){0}), 8);
    assert_int_equal(bmx_thread_limit(&(bmx_compute){.n_threads = 12}), 12);
    setenv("OMP_NUM_THREADS", "16", true);
    assert_int_equal(bmx_thread_limit(&(bmx_compute){0}), 16);
    omp_set_num_threads(3);
    assert_int_equal(bmx_thread_limit(&(bmx_compute){0}), 3);
}

/* How many of eight threads fit after 4 ms in which this one ran for that fraction. */
static size_t after(double fraction, long sleeps, long preemptions)
{
    now += 0.004;
    usage.seconds += 0.004 * fraction;
    usage.sleeps += sleeps;
    usage.preemptions += preemptions;
    return bmx_threads_that_fit(8, now);
}

static int windows_until_all_fit(void)
{
    int count = 1;
    while (after(1, 0, 0) < 8)
        count++;
    return count;
}

static void teams_shrink_while_threads_lose_their_cores(void **state)
{
    (void)state;
    bmx_restart_watch();
    assert_int_equal(after(0.95, 0, 3), 8); /* brief interruptions */
    assert_int_equal(after(0.1, 1, 1), 8);  /* waiting for a disk */
    assert_int_equal(after(0.5, 0, 1), 7);
    assert_in_range(windows_until_all_fit(), 2, 4);
    for (int i = 0; i < 10; i++) { /* a neighbour that stays is tried ever more seldom */
        assert_int_equal(after(0.5, 0, 1), 7);
        assert_in_range(windows_until_all_fit(), i < 4 ? 5 << i : 80, 82);
    }
    for (int i = 0; i < 100; i++)
        after(1, 0, 0);
    for (size_t left = 7; left > 0; left--)
        assert_int_equal(after(0.5, 0, 1), left);
    assert_int_equal(after(0.5, 0, 1), 1);
    assert_int_equal(bmx_threads_that_fit(9, now), 9);
    assert_in_range(windows_until_all_fit(), 6, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quota_is_the_lowest_of_any_enclosing_group),
        cmocka_unit_test(the_default_keeps_to_the_quota),
        cmocka_unit_test(teams_shrink_while_threads_lose_their_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
