/* What the host and a GPU's kernels share of a sweep (mixture/em/sweep.h): which rows make a batch,
 * and how long a step is. This file is compiled as C, as CUDA and as OpenCL C. */
#ifndef BMX_BACKEND_SWEEP_H
#define BMX_BACKEND_SWEEP_H

#ifndef __OPENCL_VERSION__
#include <math.h>
#include <stdint.h>
#endif

#ifdef __CUDACC__
#define BMX_EVERYWHERE static inline __host__ __device__
#else
#define BMX_EVERYWHERE static inline __attribute__((always_inline))
#endif

/* The table is cut into groups of n_batches runs of rows. Each batch takes one run from every
 * group, and the groups are turned by random amounts, so that no period in the rows can match
 * theirs. */
typedef struct {
    uint64_t n_batches, run, key;
} bmx_dealing;

BMX_EVERYWHERE uint64_t bmx_turn(bmx_dealing dealing, uint64_t group)
{
    uint64_t z = dealing.key + group * 0x9e3779b97f4a7c15UL;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9UL;
    z = (z ^ z >> 27) * 0x94d049bb133111ebUL;
    return (z >> 32) * dealing.n_batches >> 32;
}

/* The first row of the run that a batch takes from a group that is turned so far. */
BMX_EVERYWHERE uint64_t bmx_run_start(bmx_dealing dealing, uint64_t batch, uint64_t group,
                                      uint64_t turn)
{
    const uint64_t place = turn + batch, count = dealing.n_batches;
    return (group * count + place - (place < count ? 0 : count)) * dealing.run;
}

/* Where a batch's row lies in the table. */
BMX_EVERYWHERE uint64_t bmx_dealt_row(bmx_dealing dealing, uint64_t batch, uint64_t row)
{
    const uint64_t group = row / dealing.run;
    return bmx_run_start(dealing, batch, group, bmx_turn(dealing, group)) + row -
           group * dealing.run;
}

/* The rows of a batch, in a table of n. Its last run may be short or missing. */
BMX_EVERYWHERE uint64_t bmx_batch_size(bmx_dealing dealing, uint64_t batch, uint64_t n)
{
    const uint64_t whole = (n - 1) / (dealing.n_batches * dealing.run) * dealing.run;
    const uint64_t last = bmx_dealt_row(dealing, batch, whole), left = last < n ? n - last : 0;
    return whole + (left < dealing.run ? left : dealing.run);
}

#if !defined(__OPENCL_VERSION__) || HAS_FLOAT64
typedef struct {
    double total_weight;      /* that the running statistics stand for */
    double fullness;          /* h of a component that has all the weight, */
    double shortest, longest; /* and its limits */
    double following;         /* the trail goes this fraction of its way to each step's model */
    double ahead;             /* the next batch is scored this many times that way further on, */
    double least_kept;        /* but no weight or variance falls below this fraction for that, */
    double least_pivot;       /* and a matrix stays if a pivot would fall below this one */
    double negligible;        /* times its weight, a component's least responsibility that counts */
} bmx_step_rule;

/* h. With one for all, the components that have few rows in a batch would die of its noise. */
BMX_EVERYWHERE double bmx_step_length(bmx_step_rule rule, double weight)
{
    return fmax(fmin(weight * rule.fullness, rule.longest), rule.shortest);
}
#endif

#endif
