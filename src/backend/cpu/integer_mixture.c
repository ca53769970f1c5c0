/* Scoring an integer mixture on the CPU. */
#include <string.h>

#include "backend/cpu/fixed.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"

/* A thread takes this many rows against about so many words of the model, which stay in its cache.
 */
enum { TILE_ROWS = 8 * BMX_GROUP_ROWS, TILE_WORDS = 1 << 15 };

static uint32_t inverse_variance(const bmx_integer_parameters *mixture, size_t index)
{
    return mixture->variance_dtype == BMX_UINT16
               ? ((const uint16_t *)mixture->inverse_variances)[index]
               : ((const uint8_t *)mixture->inverse_variances)[index];
}

static void put_result(const bmx_integer_task *task, size_t state, size_t row, uint32_t score,
                       size_t label)
{
    const size_t at = state * task->features->n_rows + row;
    if (task->scores)
        task->scores[at] = score < task->max_score ? score : task->max_score;
    if (task->labels)
        task->labels[at] = (int64_t)label;
}

static const uint8_t *row_at(const bmx_integer_task *task, size_t row)
{
    return (const uint8_t *)task->features->data + row * task->features->stride;
}

static void score_reference(const bmx_integer_task *task, size_t state, size_t row)
{
    const bmx_integer_parameters *mixture = task->mixture;
    const size_t k = mixture->n_components, d = mixture->n_columns;
    const uint8_t *x = row_at(task, row);
    uint64_t best = UINT32_MAX;
    size_t label = 0;
    for (size_t j = 0; j < k; j++) {
        const size_t first = (state * k + j) * d;
        uint64_t sum = mixture->constants[state * mixture->constants_stride + j];
        for (size_t c = 0; c < d; c++) {
            const int gap = x[c] - mixture->means[first + c];
            sum += (uint64_t)(gap * gap) * inverse_variance(mixture, first + c);
        }
        if (sum < best) {
            best = sum;
            label = j;
        }
    }
    put_result(task, state, row, (uint32_t)best, label);
}

static size_t count_groups(size_t n_states, size_t ways)
{
    return bmx_ceil_div(n_states, BMX_GROUP_LANES / ways);
}

/* The split that leaves the fewest spare places and, of those, the least to do across lanes. */
static size_t choose_ways(size_t n_states, size_t k)
{
    size_t best = 1;
    for (size_t ways = 2; ways <= BMX_GROUP_LANES; ways *= 2)
        if (count_groups(n_states, ways) * bmx_ceil_div(k, ways) * 17 <
            count_groups(n_states, best) * bmx_ceil_div(k, best) * 16)
            best = ways;
    return best;
}

/* `words` is the component's lane of its layer, which is zeroed. */
static void pack_component(const bmx_integer_parameters *mixture, const bmx_packed_mixture *packed,
                           size_t state, size_t j, uint32_t *words)
{
    const size_t d = mixture->n_columns, first = (state * mixture->n_components + j) * d;
    words[0] = mixture->constants[state * mixture->constants_stride + j];
    for (size_t plane = 0; plane < packed->n_planes; plane++) {
        uint32_t *sum = words + (1 + plane * (1 + packed->n_pairs)) * BMX_GROUP_LANES;
        for (size_t c = 0; c < d; c++) {
            const int mean = mixture->means[first + c] - 128;
            const uint32_t v = inverse_variance(mixture, first + c) >> 8 * plane & 255;
            *sum += (uint32_t)(mean * mean) * v;
            sum[(1 + c / 2) * BMX_GROUP_LANES] |= ((uint32_t)(uint8_t)mean << 8 | v)
                                                  << 16 * (c % 2);
        }
    }
}

bmx_status bmx_pack_mixture(const bmx_integer_parameters *mixture, bmx_packed_mixture *packed)
{
    const size_t k = mixture->n_components, ways = choose_ways(mixture->n_states, k);
    *packed = (bmx_packed_mixture){.n_pairs = bmx_ceil_div(mixture->n_columns, 2),
                                   .n_planes = bmx_dtype_size(mixture->variance_dtype),
                                   .n_layers = bmx_ceil_div(k, ways),
                                   .ways = ways};
    const size_t layer_words = bmx_layer_words(packed),
                 group_words = packed->n_layers * layer_words;
    bmx_arena arena = {0};
    bmx_take(&arena, count_groups(mixture->n_states, ways) * group_words + BMX_WORDS_AHEAD,
             sizeof *packed->words);
    const size_t size = arena.used;
    if (!bmx_arena_reserve(&arena, &packed->memory))
        return bmx_fail_memory("the packed mixture");
    packed->words = memset(arena.base, 0, size);
    for (size_t state = 0; state < mixture->n_states; state++) {
        uint32_t *lanes = packed->words + state * ways / BMX_GROUP_LANES * group_words +
                          state * ways % BMX_GROUP_LANES;
        for (size_t j = 0; j < packed->n_layers * ways; j++)
            pack_component(mixture, packed, state, bmx_min(j, k - 1),
                           lanes + j / ways * layer_words + j % ways);
    }
    return BMX_OK;
}

static void pack_rows(const bmx_integer_task *task, size_t first, size_t count,
                      bmx_packed_rows *rows)
{
    const size_t d = task->mixture->n_columns;
    rows->n_rows = count;
    for (size_t r = 0; r < count; r++) {
        const uint8_t *x = row_at(task, first + r);
        for (size_t c = 0; c < d; c += 2) {
            const int a = x[c] - 128, b = c + 1 < d ? x[c + 1] - 128 : 0;
            rows->words[c / 2][r][0] = b * b * 65536 + a * a;
            rows->words[c / 2][r][1] = -2 * b * 65536 + (uint16_t)(-2 * a);
        }
    }
}

/* Takes each state's best over its lanes. */
static void put_group(const bmx_integer_task *task, size_t group, size_t first, size_t count,
                      const bmx_group_scores *found)
{
    const size_t ways = task->packed->ways, n_states = task->mixture->n_states;
    size_t state = group * (BMX_GROUP_LANES / ways);
    for (size_t lane = 0; lane < BMX_GROUP_LANES && state < n_states; lane += ways, state++)
        for (size_t r = 0; r < count; r++) {
            uint64_t best = UINT64_MAX; /* the score above the label */
            for (size_t way = 0; way < ways; way++) {
                const uint64_t here = (uint64_t)found->scores[r][lane + way] << 32 |
                                      (found->layers[r][lane + way] * ways + way);
                best = here < best ? here : best;
            }
            put_result(task, state, first + r, (uint32_t)(best >> 32), (uint32_t)best);
        }
}

typedef struct {
    size_t first_group, end_group, first_row, end_row;
} tile;

static void score_tile(const bmx_fixed_kernels *kernels, const bmx_integer_task *task, tile t)
{
    if (!kernels) {
        const size_t each = BMX_GROUP_LANES / task->packed->ways;
        const size_t end_state = bmx_min(t.end_group * each, task->mixture->n_states);
        for (size_t state = t.first_group * each; state < end_state; state++)
            for (size_t row = t.first_row; row < t.end_row; row++)
                score_reference(task, state, row);
        return;
    }
    bmx_packed_rows rows;
    bmx_group_scores found;
    for (size_t row = t.first_row; row < t.end_row; row += BMX_GROUP_ROWS) {
        pack_rows(task, row, bmx_min(BMX_GROUP_ROWS, t.end_row - row), &rows);
        for (size_t group = t.first_group; group < t.end_group; group++) {
            kernels->score(task->packed, group, &rows, &found);
            put_group(task, group, row, rows.n_rows, &found);
        }
    }
}

typedef struct {
    const bmx_fixed_kernels *kernels;
    const bmx_integer_task *task;
    size_t down; /* tiles that share their groups */
    size_t tile_groups, n_groups;
} tiling;

static bool visit_tile(void *context, size_t i, size_t thread)
{
    (void)thread;
    const tiling *t = context;
    const size_t group = i / t->down * t->tile_groups, row = i % t->down * TILE_ROWS;
    score_tile(t->kernels, t->task,
               (tile){group, bmx_min(group + t->tile_groups, t->n_groups), row,
                      bmx_min(row + TILE_ROWS, t->task->features->n_rows)});
    return false;
}

bmx_status bmx_cpu_score_integers(const bmx_fixed_kernels *kernels, const bmx_integer_task *task,
                                  const bmx_compute *compute)
{
    const bmx_packed_mixture *packed = task->packed;
    const size_t n = task->features->n_rows,
                 n_groups = count_groups(task->mixture->n_states, packed->ways);
    const size_t group_words = packed->n_layers * bmx_layer_words(packed);
    const size_t tile_groups = bmx_min(n_groups, bmx_ceil_div(TILE_WORDS, group_words));
    const size_t down = bmx_ceil_div(n, TILE_ROWS),
                 n_tiles = down * bmx_ceil_div(n_groups, tile_groups);
    const size_t tile_terms = 2 * tile_groups * group_words * bmx_min(n, TILE_ROWS);
    const int threads = bmx_thread_count(compute, n_tiles, (double)n_tiles * (double)tile_terms);
    tiling all = {kernels, task, down, tile_groups, n_groups};
    return bmx_visit_in_order(threads, n_tiles, visit_tile, &all, compute, &(double){0}, NULL);
}
