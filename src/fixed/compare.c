/* Quantising rows, and what the integer scores lose against the models. */
#include <math.h>

#include "bellmix/evaluate.h"
#include "core/error.h"
#include "core/modes.h"
#include "core/sized.h"
#include "core/threads.h"
#include "fixed/apply.h"
#include "fixed/integer_mixture.h"

/* A block of rows holds about this many values or scores. */
enum { BLOCK_VALUES = 1 << 20 };

static bmx_status import_real_rows(bmx_rows *ours, const bmx_rows *theirs,
                                   const bmx_integer_mixture *mixture)
{
    BMX_TRY(bmx_import_host_rows(ours, theirs, mixture));
    if (!mixture->parameters.steps)
        return bmx_fail(BMX_ERR_ARGUMENT, "the mixture was made without offsets and steps");
    for (size_t i = 0; i < ours->n_rows; i++)
        for (size_t c = 0; c < ours->n_columns; c++) {
            const double value = bmx_element(ours->data, ours->dtype, i * ours->stride + c);
            if (!isfinite(value))
                return bmx_fail_value(value, i, c);
        }
    return BMX_OK;
}

/* Returns how many values were clipped. */
static size_t make_features(const bmx_integer_parameters *units, const bmx_rows *rows,
                            uint8_t *features)
{
    size_t n_clipped = 0;
    for (size_t i = 0; i < rows->n_rows; i++)
        for (size_t c = 0; c < rows->n_columns; c++) {
            const double value = bmx_element(rows->data, rows->dtype, i * rows->stride + c);
            const double steps = (value - units->offsets[c]) / units->steps[c];
            *features++ = bmx_feature(steps);
            n_clipped += steps < -0.5 || steps >= 255.5;
        }
    return n_clipped;
}

bmx_status bmx_quantize_rows(const bmx_integer_mixture *mixture, const bmx_rows *rows,
                             uint8_t *features)
{
    BMX_DEFAULT_MODES;
    bmx_rows ours;
    BMX_TRY(import_real_rows(&ours, rows, mixture));
    if (ours.n_rows && !features)
        return bmx_fail(BMX_ERR_ARGUMENT, "features must not be null");
    make_features(&mixture->parameters, &ours, features);
    return BMX_OK;
}

typedef struct {
    const bmx_integer_mixture *mixture;
    const bmx_model *const *models;
    bmx_compute compute;
    double last_pulse;
    uint8_t *features;
    uint32_t *scores;
    int64_t *labels, *true_labels;
    void *true_log_joint;
    bmx_quantize_report sums;
} comparison;

static void take_room(comparison *c, bmx_arena *arena, size_t n)
{
    const bmx_integer_parameters *shape = &c->mixture->parameters;
    c->features = bmx_take(arena, n * shape->n_columns, sizeof *c->features);
    c->scores = bmx_take(arena, n * shape->n_states, sizeof *c->scores);
    c->labels = bmx_take(arena, n * shape->n_states, sizeof *c->labels);
    c->true_labels = bmx_take(arena, n, sizeof *c->true_labels);
    c->true_log_joint = bmx_take(arena, n, sizeof(double));
}

static bmx_status compare_block(comparison *c, const bmx_rows *rows)
{
    const bmx_integer_parameters *units = &c->mixture->parameters;
    const size_t n = rows->n_rows;
    const bmx_rows features = {sizeof features, c->features, BMX_UINT8, n,
                               .n_columns = rows->n_columns};
    const bmx_outputs outputs = {sizeof outputs, .n_top = 1, .top_components = c->true_labels,
                                 .top_log_joint = c->true_log_joint};
    const bmx_dtype real = bmx_result_dtype(rows->dtype);
    c->sums.clipped += (double)make_features(units, rows, c->features);
    BMX_TRY(
        bmx_integer_score(c->mixture, &features, UINT32_MAX, &c->compute, c->scores, c->labels));
    for (size_t s = 0; s < units->n_states; s++) {
        BMX_TRY(bmx_evaluate(c->models[s], rows, &c->compute, &outputs));
        for (size_t i = 0; i < n; i++) {
            const uint32_t score = c->scores[s * n + i];
            const double error = fabs(units->score_offset - units->score_step * score -
                                      bmx_element(c->true_log_joint, real, i));
            c->sums.same_label += c->labels[s * n + i] == c->true_labels[i];
            c->sums.saturated += score == UINT32_MAX;
            c->sums.mean_error += error;
            c->sums.max_error = fmax(c->sums.max_error, error);
        }
        BMX_TRY(bmx_pulse(&c->compute, &c->last_pulse));
    }
    return BMX_OK;
}

static bmx_status compare(comparison *c, const bmx_rows *rows)
{
    const size_t n = rows->n_rows, n_states = c->mixture->parameters.n_states;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the rows have columns
    const size_t block = bmx_min(n, BLOCK_VALUES / bmx_max(n_states, rows->n_columns));
    bmx_arena arena = {0};
    BMX_OWNED bmx_block memory = {0};
    take_room(c, &arena, block);
    if (!bmx_arena_reserve(&arena, &memory))
        return bmx_fail_memory("the scores");
    take_room(c, &arena, block);
    for (size_t first = 0; first < n; first += block) {
        bmx_rows part = *rows;
        part.data = (const char *)rows->data + first * rows->stride * bmx_dtype_size(rows->dtype);
        part.n_rows = bmx_min(block, n - first);
        part.weights = NULL;
        BMX_TRY(compare_block(c, &part));
    }
    const double n_scores = (double)n * (double)n_states;
    c->sums.same_label /= n_scores;
    c->sums.mean_error /= n_scores;
    c->sums.saturated /= n_scores;
    c->sums.clipped /= (double)n * (double)rows->n_columns;
    return BMX_OK;
}

bmx_status bmx_quantize_compare(const bmx_integer_mixture *mixture, const bmx_model *const *models,
                                size_t n_states, const bmx_rows *rows, const bmx_compute *compute,
                                bmx_quantize_report *report)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(models && report, "models and report");
    comparison c = {.mixture = mixture, .models = models};
    bmx_rows ours;
    const bmx_fixed_kernels *kernels = NULL;
    BMX_TRY(import_real_rows(&ours, rows, mixture));
    BMX_TRY(bmx_fixed_setup(&c.compute, compute, &kernels));
    if (n_states != mixture->parameters.n_states)
        return bmx_fail(BMX_ERR_ARGUMENT, "the number of models, %zu, is not that of states, %zu",
                        n_states, mixture->parameters.n_states);
    if (ours.n_rows == 0)
        return bmx_fail(BMX_ERR_DATA, "there are no rows to compare on");
    BMX_TRY(compare(&c, &ours));
    return bmx_export(report, &c.sums, sizeof c.sums, "bmx_quantize_report");
}
