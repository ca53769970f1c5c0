/* What the host tells a tensor kernel. This file is compiled as C, as CUDA and as OpenCL C, after
 * task.h. */
#ifndef BMX_TENSOR_TASK_H
#define BMX_TENSOR_TASK_H

/* The softmax kernels have a build for each float type. */
#define BMX_SOFTMAX_KERNELS(X)                                                                     \
    X(softmax_along)                                                                               \
    X(softmax_across)                                                                              \
    X(softmax_packed)                                                                              \
    X(merge_slices)

#define BMX_ELEMENTWISE_KERNELS(X)                                                                 \
    X(difference_items)                                                                            \
    X(difference_elements)                                                                         \
    X(look_up)

enum {
    BMX_ITEM = 16,          /* bytes that a thread moves at once */
    BMX_MOST_THREADS = 512, /* in a block */
    BMX_MOST_LOOPS = 8,
    BMX_ITEMS_EACH = 2,    /* that a thread of an element-wise kernel takes, */
    BMX_ELEMENTS_EACH = 8, /* or else single elements */
    BMX_LOOK_UPS_EACH = 8,
    BMX_SEGMENTS = 128, /* in a piecewise-linear table */
};

/* A task's operands. */
enum { BMX_TO, BMX_FROM, BMX_SECOND };

/* Nested loops, innermost first, which threads are numbered through. */
typedef struct {
    uint64_t count; /* the product of the lengths */
    uint64_t lengths[BMX_MOST_LOOPS];
    int64_t steps[3][BMX_MOST_LOOPS];  /* of each operand, in elements */
    uint64_t inverses[BMX_MOST_LOOPS]; /* with `shifts`, they divide by the lengths: see locate() */
    uint32_t shifts[BMX_MOST_LOOPS];
    uint32_t depth, unused;
} bmx_grid;

enum { BMX_PROBABILITIES, BMX_LOG_PROBABILITIES, BMX_LOG_SUMS };

/* A group that does not fit on chip takes two launches, with merge_slices between them. */
enum { BMX_WHOLE, BMX_SUMMING, BMX_WRITING };

/* A lane is one group or, across, the adjacent groups that one item holds. Each lane has `slices`
 * teams, in different blocks. Each member of a team takes up to `items` items of one run, which is
 * a stretch of the group along one axis. In a block, threads are ordered as
 * [lanes][team][adjacent lanes]. */
typedef struct {
    /* Their innermost loops have steps of 0: the kernel finds its place in a run, or in a line of
     * adjacent groups, from the index in that loop. */
    bmx_grid lanes, members;
    int64_t origins[2];      /* where each operand's first element is in its buffer, in elements */
    int64_t run_steps[2];    /* between a run's elements */
    int64_t column_steps[2]; /* between adjacent groups */
    uint64_t run, columns;   /* how many there are of each */
    uint32_t result, stage;
    uint32_t vectors; /* an item's elements are adjacent and aligned, in both operands */
    uint32_t items, slices, lane_blocks;
    uint32_t team_bits, adjacent_bits; /* base-2 logarithms */
    uint32_t weave_bits;               /* of how many members take a run's items in turn */
    uint32_t lead_mask;   /* a run's items start at a multiple of one more than this, in elements */
    uint32_t ahead;       /* a thread prefetches for the lane this much later, unless it is 0 */
    uint32_t tile_groups; /* what a block of softmax_packed takes */
} bmx_softmax_task;

enum { BMX_UNSIGNED, BMX_SIGNED, BMX_FLOATING, BMX_BRAIN, BMX_QUANTISED = 4 };

/* A type, as one number that a kernel can switch on. */
#define BMX_TYPE(size, sort) (8 * (size) + (sort))

typedef struct {
    bmx_grid grid;
    int64_t origins[3];
    /* The grid has only the start of the outermost loop. A thread's later items or elements lie
     * `outer_steps` further on, while their numbers are below `count`. */
    int64_t outer_steps[3];
    uint64_t count;
    uint64_t values[3]; /* the one element of an input that has no buffer */
    uint32_t type;
    uint32_t repeats[3]; /* one element stands for each of an input's items */
    float scales[3];
    int zero_points[3];
    uint32_t search_depth; /* of a table */
    uint32_t unused;
} bmx_elementwise_task;

#endif
