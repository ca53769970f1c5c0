/* What a back end does for tensors and graphs.
 *
 * src/tensor checks the arguments, merges axes into the plans below, and moves host tensors to and
 * from a device. A plan is never empty, and says nothing of addresses or their alignment. */
#ifndef BMX_BACKEND_TENSOR_H
#define BMX_BACKEND_TENSOR_H

#include "backend/backend.h"
#include "bellmix/pwl.h"
#include "bellmix/tensor.h"

/* Where the element whose indices are all 0 lies, aligned to its own size. */
typedef struct {
    void *memory;   /* a pointer or a cl_mem */
    int64_t offset; /* in bytes */
} bmx_place;

/* The operands of a plan. One with a single input leaves BMX_OTHER's steps 0. */
enum { BMX_OUT, BMX_IN, BMX_OTHER, BMX_OPERANDS };

typedef struct {
    size_t n;
    int64_t steps[BMX_OPERANDS]; /* in elements; may be 0 or negative */
} bmx_loop;

/* Nested loops, outermost first, with every pair that can merge merged. There is at least one, and
 * one of length 1 only if it is alone; its steps are then 0. */
typedef struct {
    size_t depth;
    size_t count; /* the product of the lengths */
    bmx_loop loops[BMX_MAX_RANK];
} bmx_nest;

static inline const bmx_loop *bmx_innermost(const bmx_nest *nest)
{
    return &nest->loops[nest->depth - 1];
}

typedef enum { BMX_SOFTMAX, BMX_LOG_SOFTMAX, BMX_LOGSUMEXP } bmx_softmax_kind;

/* Which loop runs along memory. For BMX_LOGSUMEXP only the input's steps count. */
typedef enum {
    BMX_ROWS,     /* `members` is one loop, whose steps are 1 */
    BMX_COLUMNS,  /* the innermost loop of `groups` has steps of 1 */
    BMX_SCATTERED /* anything else */
} bmx_softmax_form;

/* An element's offset is its group's plus its own in the group. Loops are in the order of the
 * input's steps, which are not negative. The output may be the very same elements as the input. */
typedef struct {
    bmx_softmax_kind kind;
    bmx_dtype dtype;
    bmx_softmax_form form;
    bmx_nest groups;
    bmx_nest members; /* for BMX_LOGSUMEXP, the output's steps are 0 */
} bmx_softmax_plan;

/* Loops are in the order of the output's steps, which are not negative. The output may be the very
 * same elements as an input. */
typedef struct {
    bmx_dtype dtype;
    bmx_nest nest;
    bool quantised;
    float scales[BMX_OPERANDS];
    int32_t zero_points[BMX_OPERANDS];
    /* On a GPU, an input of one element may have null memory, and its bits here instead. */
    uint64_t values[BMX_OPERANDS];
} bmx_difference_plan;

/* An open device and its queue, for one thread at a time. */
typedef struct bmx_context bmx_context;

/* A mixture packed on the device, with room to score a fixed number of rows. */
typedef struct bmx_scorer bmx_scorer;

/* Calls only enqueue work unless they say that they wait. Only open(), alloc() and open_scorer()
 * allocate. A failure must not spoil the context for later calls, unless the device is lost. */
struct bmx_tensor_ops {
    /* `index` is as in bmx_backend, and `compute` outlives the context. `memory` is one of the
     * caller's device buffers, or null. Every plain call opens a context, so this must be quick. */
    bmx_status (*open)(int index, const bmx_compute *compute, const void *memory,
                       bmx_context **context);
    void (*close)(bmx_context *context);
    bmx_status (*wait)(bmx_context *context);

    /* Freeing takes effect after the work already enqueued. */
    bmx_status (*alloc)(bmx_context *context, size_t bytes, const char *what, void **memory);
    void (*free)(bmx_context *context, void *memory);

    /* These three are null if the device works in host memory. check() fails unless the caller's
     * buffer is on the device and, where that can be known, holds bytes [begin, end); `begin` may
     * be negative. upload() has read `from` when it returns, and download() waits. */
    bmx_status (*check)(bmx_context *context, const void *memory, int64_t begin, int64_t end,
                        const char *what);
    bmx_status (*upload)(bmx_context *context, void *to, const void *from, size_t bytes);
    bmx_status (*download)(bmx_context *context, void *to, const void *from, size_t bytes);

    /* Refuses a plan that the device cannot run. Otherwise gives the bytes of scratch that it
     * needs wherever its operands lie, which may be 0. Scratch comes from alloc(), uncleared. */
    bmx_status (*prepare_softmax)(bmx_context *context, const bmx_softmax_plan *plan,
                                  size_t *scratch);
    bmx_status (*softmax)(bmx_context *context, const bmx_softmax_plan *plan,
                          const bmx_place places[], void *scratch);

    bmx_status (*prepare_difference)(bmx_context *context, const bmx_difference_plan *plan);
    bmx_status (*difference)(bmx_context *context, const bmx_difference_plan *plan,
                             const bmx_place places[]);

    /* Turns n > 0 dense int32 into dense int16. `table` is on the host, and `segments` is a copy of
     * its whole array of them in memory from alloc(). prepare_pwl() may be null. */
    bmx_status (*prepare_pwl)(bmx_context *context);
    bmx_status (*pwl)(bmx_context *context, const bmx_pwl *table, const void *segments, size_t n,
                      const bmx_place places[]);

    /* score() turns dense [n][d] rows of float32 or float64, n > 0, into dense [n][k] log joint
     * densities of that type. A row that is not finite gets values that are not, and disturbs no
     * other row. The mixture outlives the scorer, and the scorer does not outlive the context. */
    bmx_status (*open_scorer)(bmx_context *context, const bmx_mixture *mixture, bmx_dtype dtype,
                              size_t n, bmx_scorer **scorer);
    bmx_status (*score)(bmx_scorer *scorer, const bmx_place places[]);
    void (*close_scorer)(bmx_scorer *scorer);
};

#endif
