#include "bellmix/nulls.h"

#include <float.h>
#include <math.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/scalars.h"
#include "core/sized.h"

static const double FAR = 2.5; /* which finds 999 among directions of up to 360 degrees */

enum { TILE_ROWS = 1024, TILE_COLUMNS = 256 };

/* A column's state. The first two are pairs: the largest magnitude below zero, and above. */
enum { ORDINARY = 0, CODE = 2, HAS_ORDINARY = 4 };

/* In float64 or float32, unless that makes a round number of it, as of 99999999. */
static bool equals(double value, double code)
{
    return fabs(value - code) <= DBL_EPSILON * code || (value == (float)code && code < 0x1p24);
}

static bool is_code(double value)
{
    static const double fractions[] = {0, 0.9, 0.99, 0.999, 0.9999};
    static const double limits[] = {32767, 32768, 65535, 2147483647, 2147483648};
    static const double fills[] = {FLT_MAX, 9.96921e36}; /* of GDAL and of NetCDF */
    const double size = fabs(value);
    if (size < 99 || (value > 0 && value < 99.995)) /* 99 and 99.99 are common in real data */
        return false;
    bool found = value == -999.25; /* well logs */
    for (long nines = 99; nines < 10000000000 && (double)nines <= size; nines = 10 * nines + 9)
        for (size_t i = 0; size < (double)nines + 1 && i < sizeof fractions / sizeof *fractions;
             i++)
            found |= equals(size, (double)nines + fractions[i]);
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        found |= size == limits[i];
    for (size_t i = 0; i < sizeof fills / sizeof *fills; i++)
        found |= fabs(size / fills[i] - 1) < 2e-6; /* as printed with six digits */
    return found;
}

static void add_value(double *state, double value)
{
    if (!isfinite(value))
        return;
    const bool code = is_code(value);
    double *largest = &state[(code ? CODE : ORDINARY) + (value > 0)];
    *largest = fmax(*largest, fabs(value));
    state[HAS_ORDINARY] = state[HAS_ORDINARY] || !code;
}

static double null_of(const double *state)
{
    if (!state[HAS_ORDINARY])
        return 0;
    if (state[CODE] > FAR * state[ORDINARY])
        return -state[CODE];
    return state[CODE + 1] > FAR * state[ORDINARY + 1] ? state[CODE + 1] : 0;
}

static bool is_counted(const bmx_rows *rows, size_t i)
{
    return !rows->weights || rows->weights[i] > 0;
}

/* Defines a function that gives each column's least and greatest value, in vector instructions.
 * Short rows that have no gaps between them are taken in groups, as one long row. */
#define DEFINE_EXTREMES(name, real)                                                                \
    static void name(const bmx_rows *tile, double(*extremes)[2])                                   \
    {                                                                                              \
        const size_t d = tile->n_columns;                                                          \
        const size_t group = tile->stride == d && !tile->weights ? 32 / d + 1 : 1;                 \
        real low[TILE_COLUMNS] = {0}, high[TILE_COLUMNS] = {0};                                    \
        for (size_t c = 0; c < group * d; c++) {                                                   \
            low[c] = INFINITY;                                                                     \
            high[c] = -INFINITY;                                                                   \
        }                                                                                          \
        for (size_t i = 0; i < tile->n_rows; i += group) {                                         \
            const real *row = (const real *)tile->data + i * tile->stride;                         \
            const size_t count = is_counted(tile, i) ? bmx_min(group, tile->n_rows - i) * d : 0;   \
            for (size_t c = 0; c < count; c++) {                                                   \
                low[c] = row[c] < low[c] ? row[c] : low[c];                                        \
                high[c] = row[c] > high[c] ? row[c] : high[c];                                     \
            }                                                                                      \
        }                                                                                          \
        for (size_t c = group * d; c-- > d;) {                                                     \
            low[c - d] = low[c] < low[c - d] ? low[c] : low[c - d];                                \
            high[c - d] = high[c] > high[c - d] ? high[c] : high[c - d];                           \
        }                                                                                          \
        for (size_t c = 0; c < d; c++) {                                                           \
            extremes[c][0] = low[c];                                                               \
            extremes[c][1] = high[c];                                                              \
        }                                                                                          \
    }

DEFINE_EXTREMES(float64_extremes, double)
DEFINE_EXTREMES(float32_extremes, float)

/* A column's two extremes say all there is to know of it, unless one is a code. */
static void add_tile(const bmx_rows *tile, double *state)
{
    double extremes[TILE_COLUMNS][2];
    const bool has_extremes = tile->dtype == BMX_FLOAT64 || tile->dtype == BMX_FLOAT32;
    if (has_extremes)
        (tile->dtype == BMX_FLOAT64 ? float64_extremes : float32_extremes)(tile, extremes);
    const size_t size = bmx_dtype_size(tile->dtype);
    for (size_t c = 0; c < tile->n_columns; c++, state += BMX_NULL_STATE) {
        if (has_extremes && !is_code(extremes[c][0]) && !is_code(extremes[c][1])) {
            add_value(state, extremes[c][0]);
            add_value(state, extremes[c][1]);
            continue;
        }
        for (size_t i = 0; i < tile->n_rows; i++) {
            const char *at = (const char *)tile->data + (i * tile->stride + c) * size;
            if (is_counted(tile, i))
                add_value(state, bmx_load_scalar(tile->dtype, at));
        }
    }
}

bmx_status bmx_find_nulls(const bmx_rows *given, double *state, double *nulls)
{
    BMX_DEFAULT_MODES;
    bmx_rows rows = {0};
    if (!given || !nulls)
        return bmx_fail(BMX_ERR_ARGUMENT, "rows and nulls must not be null");
    const bmx_status status = bmx_import(&rows, sizeof rows, given, "bmx_rows");
    if (status != BMX_OK)
        return status;
    rows.stride = rows.stride ? rows.stride : rows.n_columns;
    if (rows.on_device || rows.source || (rows.n_rows && !rows.data) ||
        (unsigned)rows.dtype > BMX_UINT32 || rows.stride < rows.n_columns)
        return bmx_fail(BMX_ERR_ARGUMENT, "null values are sought in rows on the host, with data, "
                                          "a known dtype and a stride of at least n_columns");
    const size_t size = bmx_dtype_size(rows.dtype);
    const size_t n_rows = size > 1 ? rows.n_rows : 0; /* bytes are not searched */
    for (size_t first = 0; first < rows.n_columns; first += TILE_COLUMNS) {
        double own[TILE_COLUMNS * BMX_NULL_STATE] = {0};
        double *columns = state ? state + first * BMX_NULL_STATE : own;
        bmx_rows tile = rows;
        tile.n_columns = bmx_min(TILE_COLUMNS, rows.n_columns - first);
        for (size_t i = 0; i < n_rows; i += TILE_ROWS) {
            tile.data = (const char *)rows.data + (i * rows.stride + first) * size;
            tile.weights = rows.weights ? rows.weights + i : NULL;
            tile.n_rows = bmx_min(TILE_ROWS, n_rows - i);
            add_tile(&tile, columns);
        }
        for (size_t c = 0; c < tile.n_columns; c++)
            nulls[first + c] = null_of(columns + c * BMX_NULL_STATE);
    }
    return BMX_OK;
}
