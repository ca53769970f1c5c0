/* The CPU's integer work: piecewise-linear tables and integer mixtures. */
#ifndef BMX_CPU_FIXED_H
#define BMX_CPU_FIXED_H

#include "backend/pwl.h"
#include "bellmix/integer_mixture.h"
#include "core/memory.h"

/* A table laid out for searching in vectors. Each run of entries goes from the last segment back.
 */
typedef struct {
    int depth;
    /* The first x_base; then, from pivots[2^s] on, the 2^s that step s may compare with. */
    int32_t pivots[BMX_MAX_SEGMENTS];
    int32_t lines[BMX_MAX_SEGMENTS]; /* y_base in the low half, and slope in the high */
} bmx_pwl_search;

/* Scoring prefetches BMX_WORDS_AHEAD, so a packed mixture has as many spare at its end. */
enum { BMX_GROUP_LANES = 16, BMX_GROUP_ROWS = 8, BMX_WORDS_AHEAD = 1024 };

/* An integer mixture, packed. A state takes `ways` neighbouring lanes of a group, and its component
 * j lies in lane j % ways of layer j / ways. Spare places repeat the state's last component.
 *
 * With x and the mean both less 128, a term (x - mean)^2 v is x^2 v - 2x (mean v) + mean^2 v, and
 * if v is one byte then every factor fits int16. So each byte of v makes a plane of its own. */
typedef struct {
    size_t n_pairs; /* of columns */
    size_t n_planes, n_layers, ways;
    /* [group][layer][1 + n_planes (1 + n_pairs)][BMX_GROUP_LANES]: the constant, then for each
     * plane the sum of mean^2 v, and for each pair two halves with the mean above the byte of v. */
    uint32_t *words;
    bmx_block memory;
} bmx_packed_mixture;

static inline size_t bmx_layer_words(const bmx_packed_mixture *packed)
{
    return (1 + packed->n_planes * (1 + packed->n_pairs)) * BMX_GROUP_LANES;
}

/* Up to BMX_GROUP_ROWS rows. Each word holds a pair of columns. */
typedef struct {
    size_t n_rows;
    int32_t words[BMX_MAX_INTEGER_COLUMNS / 2][BMX_GROUP_ROWS][2]; /* x^2, and -2x */
} bmx_packed_rows;

/* For each row and lane of a group, the least score and the first layer that has it. */
typedef struct {
    uint32_t scores[BMX_GROUP_ROWS][BMX_GROUP_LANES];
    uint32_t layers[BMX_GROUP_ROWS][BMX_GROUP_LANES];
} bmx_group_scores;

/* The kernels of one instruction set. */
typedef struct bmx_fixed_kernels {
    /* Evaluates fewer than 2^31 inputs, and returns how many were clamped. */
    size_t (*apply)(const bmx_pwl_search *search, const int32_t *x, size_t n, int16_t *y);
    void (*score)(const bmx_packed_mixture *packed, size_t group, const bmx_packed_rows *rows,
                  bmx_group_scores *out);
} bmx_fixed_kernels;

/* The best that the processor and the environment allow. Here and below, null kernels mean the
 * scalar reference. */
bmx_status bmx_cpu_fixed_kernels(const bmx_fixed_kernels **kernels);

/* Cells in two arrays of one layout. */
typedef struct {
    size_t offset; /* of the first */
    size_t n_rows, n_columns, stride;
} bmx_cells;

bmx_status bmx_cpu_apply_pwl(const bmx_fixed_kernels *kernels, const bmx_pwl *table,
                             const int32_t *x, const bmx_cells *cells, const bmx_compute *compute,
                             int16_t *y, size_t *n_saturated);

/* Release packed->memory with free(). The parameters have their stride set, here and below. */
bmx_status bmx_pack_mixture(const bmx_integer_parameters *mixture, bmx_packed_mixture *packed);

/* One call of bmx_integer_score(). */
typedef struct {
    const bmx_integer_parameters *mixture;
    const bmx_packed_mixture *packed;
    const bmx_rows *features;
    uint32_t max_score;
    uint32_t *scores;
    int64_t *labels;
} bmx_integer_task;

bmx_status bmx_cpu_score_integers(const bmx_fixed_kernels *kernels, const bmx_integer_task *task,
                                  const bmx_compute *compute);

#endif
