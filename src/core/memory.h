/* Arrays: checked sizes, elements of any type, and allocation. */
#ifndef BMX_MEMORY_H
#define BMX_MEMORY_H

#include <stdlib.h>

#include "bellmix/rows.h"

/* Products and sums stick at SIZE_MAX, which no allocation grants. */
static inline size_t bmx_mul(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t bmx_add(size_t a, size_t b)
{
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t bmx_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t bmx_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* fmax() without its call, for a `least` that is not NaN. */
static inline double bmx_at_least(double value, double least)
{
    return value > least ? value : least;
}

static inline size_t bmx_ceil_div(size_t a, size_t b)
{
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): callers pass sizes that are not 0
    return a / b + (a % b != 0);
}

static inline size_t bmx_round_up(size_t a, size_t b)
{
    return bmx_mul(bmx_ceil_div(a, b), b);
}

static inline size_t bmx_dtype_size(bmx_dtype dtype)
{
    return dtype == BMX_FLOAT64                                                ? 8
           : dtype == BMX_FLOAT32 || dtype == BMX_INT32 || dtype == BMX_UINT32 ? 4
           : dtype == BMX_UINT8 || dtype == BMX_INT8                           ? 1
                                                                               : 2;
}

/* The type of the results for rows of this one. */
static inline bmx_dtype bmx_result_dtype(bmx_dtype rows)
{
    return rows == BMX_FLOAT64 ? BMX_FLOAT64 : BMX_FLOAT32;
}

/* Element `index` of an array of a type that rows may have. */
static inline double bmx_element(const void *data, bmx_dtype dtype, size_t index)
{
    return dtype == BMX_FLOAT64   ? ((const double *)data)[index]
           : dtype == BMX_FLOAT32 ? (double)((const float *)data)[index]
                                  : (double)((const uint8_t *)data)[index];
}

/* Sets an element of an array of doubles if the type is float64, otherwise of floats. */
static inline void bmx_set_element(void *data, bmx_dtype dtype, size_t index, double value)
{
    if (dtype == BMX_FLOAT64)
        ((double *)data)[index] = value;
    else
        ((float *)data)[index] = (float)value;
}

static inline double bmx_row_weight(const bmx_rows *rows, size_t row)
{
    return rows->weights ? rows->weights[row] : 1;
}

/* How many values a row's errors have. */
static inline size_t bmx_error_count(bmx_error_kind kind, size_t d)
{
    return kind == BMX_ERROR_COVARIANCES ? d * (d + 1) / 2 : kind == BMX_STANDARD_ERRORS ? d : 0;
}

/* A view of the rows' errors as rows of their own. */
static inline bmx_rows bmx_errors_of(const bmx_rows *rows)
{
    const size_t count = bmx_error_count(rows->error_kind, rows->n_columns);
    bmx_rows errors = *rows;
    errors.data = rows->errors;
    errors.n_columns = count;
    errors.stride = rows->error_stride ? rows->error_stride : count;
    return errors;
}

/* The bytes that one row's errors take without gaps. */
static inline size_t bmx_error_size(const bmx_rows *rows)
{
    return bmx_error_count(rows->error_kind, rows->n_columns) * bmx_dtype_size(rows->dtype);
}

/* Copies the listed rows, which are on the host, to [count][d] of their own type. */
void bmx_copy_rows(const bmx_rows *rows, const size_t *indices, size_t count, void *out);

/* The same for their errors, if they have any and `out` is not null. */
void bmx_copy_errors(const bmx_rows *rows, const size_t *indices, size_t count, void *out);

/* Memory for `count` items, to be released by free(). Null on overflow or when there is none. */
void *bmx_alloc(size_t count, size_t size);
void *bmx_alloc_zero(size_t count, size_t size);

/* For an initialised variable whose address goes to `release` when its block is left. */
#define BMX_SCOPED(release) __attribute__((cleanup(release)))

/* Releases a pointer to allocated memory, or a struct that starts with one. */
static inline void bmx_release(void *variable)
{
    free(*(void **)variable);
}

#define BMX_OWNED BMX_SCOPED(bmx_release)

/* Carves arrays out of one block, each on a cache line of its own. Run the same bmx_take() calls
 * twice: first with a null base to measure, then after bmx_arena_reserve() to place. */
typedef struct {
    char *base;
    size_t used;
} bmx_arena;

enum { BMX_ARENA_ALIGNMENT = 64 };

static inline void *bmx_take(bmx_arena *arena, size_t count, size_t size)
{
    void *place = arena->base ? arena->base + arena->used : NULL;
    const size_t spare = BMX_ARENA_ALIGNMENT - 1;
    arena->used = bmx_add(arena->used | spare, bmx_mul(count, size)) & ~spare;
    return place;
}

/* A block that is kept between calls, and grows when it must. */
typedef struct {
    void *memory; /* release with free() */
    size_t size;
} bmx_block;

/* Makes the block hold what the arena measured, and points the arena at its start. */
bool bmx_arena_reserve(bmx_arena *arena, bmx_block *block);

#endif
