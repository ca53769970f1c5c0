/* Making integer mixtures, and scoring with them. */
#include "fixed/integer_mixture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/modes.h"
#include "core/sized.h"
#include "fixed/apply.h"
#include "mixture/rows/job.h"

bmx_status bmx_check_integer_shape(const bmx_integer_parameters *parameters)
{
    const struct {
        const char *name;
        size_t count, most;
    } sizes[] = {{"state", parameters->n_states, BMX_MAX_INTEGER_STATES},
                 {"component", parameters->n_components, BMX_MAX_INTEGER_COMPONENTS},
                 {"column", parameters->n_columns, BMX_MAX_INTEGER_COLUMNS}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        if (sizes[i].count == 0)
            return bmx_fail(BMX_ERR_ARGUMENT, "an integer mixture needs at least one %s",
                            sizes[i].name);
        if (sizes[i].count > sizes[i].most)
            return bmx_fail(BMX_ERR_LIMIT, "an integer mixture has at most %zu %ss, not %zu",
                            sizes[i].most, sizes[i].name, sizes[i].count);
    }
    if (parameters->variance_dtype != BMX_UINT8 && parameters->variance_dtype != BMX_UINT16)
        return bmx_fail(BMX_ERR_ARGUMENT, "inverse variances must be uint8 or uint16");
    return BMX_OK;
}

static bmx_status check_units(const bmx_integer_parameters *given)
{
    if (!given->offsets && !given->steps && given->score_step == 0 && given->score_offset == 0)
        return BMX_OK;
    if (!given->offsets || !given->steps || !isfinite(given->score_offset) ||
        !(given->score_step > 0 && isfinite(given->score_step)))
        return bmx_fail(BMX_ERR_ARGUMENT, "offsets, steps, a finite score_offset and a positive "
                                          "score_step must be given together");
    for (size_t c = 0; c < given->n_columns; c++)
        if (!isfinite(given->offsets[c]) || !(given->steps[c] > 0 && isfinite(given->steps[c])))
            return bmx_fail(BMX_ERR_DATA,
                            "column %zu has offset %g and step %g; both must be finite, and the "
                            "step positive",
                            c, given->offsets[c], given->steps[c]);
    return BMX_OK;
}

static bmx_status check_parameters(bmx_integer_parameters *given)
{
    BMX_TRY(bmx_check_integer_shape(given));
    BMX_REQUIRE(given->means && given->inverse_variances && given->constants,
                "means, inverse_variances and constants");
    if (given->constants_stride == 0)
        given->constants_stride = given->n_components;
    if (given->constants_stride < given->n_components)
        return bmx_fail(BMX_ERR_ARGUMENT, "constants_stride, %zu, is less than the %zu components",
                        given->constants_stride, given->n_components);
    if (bmx_mul(bmx_mul(given->constants_stride, given->n_states), sizeof(uint32_t)) > PTRDIFF_MAX)
        return bmx_fail(BMX_ERR_LIMIT, "constants_stride, %zu, overflows", given->constants_stride);
    return check_units(given);
}

/* Measures, or places and copies. */
static void *take_copy(bmx_arena *arena, const void *from, size_t count, size_t size)
{
    void *copy = from ? bmx_take(arena, count, size) : NULL;
    return copy ? memcpy(copy, from, count * size) : NULL;
}

static void copy_arrays(bmx_arena *arena, const bmx_integer_parameters *given,
                        bmx_integer_parameters *ours)
{
    const size_t k = given->n_components, d = given->n_columns, count = given->n_states * k * d;
    *ours = *given;
    ours->means = take_copy(arena, given->means, count, 1);
    ours->inverse_variances =
        take_copy(arena, given->inverse_variances, count, bmx_dtype_size(given->variance_dtype));
    ours->offsets = take_copy(arena, given->offsets, d, sizeof(double));
    ours->steps = take_copy(arena, given->steps, d, sizeof(double));
    uint32_t *constants = bmx_take(arena, given->n_states * k, sizeof *constants);
    for (size_t state = 0; constants && state < given->n_states; state++)
        memcpy(constants + state * k, given->constants + state * given->constants_stride,
               k * sizeof *constants);
    ours->constants = constants;
    ours->constants_stride = k;
}

bmx_status bmx_integer_mixture_create(const bmx_integer_parameters *parameters,
                                      bmx_integer_mixture **mixture)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(parameters && mixture, "parameters and mixture");
    bmx_integer_parameters given = {0};
    BMX_TRY(bmx_import(&given, sizeof given, parameters, "bmx_integer_parameters"));
    BMX_TRY(check_parameters(&given));

    bmx_integer_mixture *made = bmx_alloc_zero(1, sizeof *made);
    bmx_arena arena = {0};
    copy_arrays(&arena, &given, &(bmx_integer_parameters){0});
    if (!made || !bmx_arena_reserve(&arena, &made->memory)) {
        free(made);
        return bmx_fail_memory("the integer mixture");
    }
    copy_arrays(&arena, &given, &made->parameters);
    const bmx_status status = bmx_pack_mixture(&made->parameters, &made->packed);
    if (status == BMX_OK)
        *mixture = made;
    else
        bmx_integer_mixture_free(made);
    return status;
}

void bmx_integer_mixture_free(bmx_integer_mixture *mixture)
{
    if (!mixture)
        return;
    free(mixture->memory.memory);
    free(mixture->packed.memory.memory);
    free(mixture);
}

bmx_status bmx_integer_mixture_parameters(const bmx_integer_mixture *mixture,
                                          bmx_integer_parameters *parameters)
{
    BMX_REQUIRE(mixture && parameters, "mixture and parameters");
    return bmx_export(parameters, &mixture->parameters, sizeof *parameters,
                      "bmx_integer_parameters");
}

bmx_status bmx_import_host_rows(bmx_rows *ours, const bmx_rows *theirs,
                                const bmx_integer_mixture *mixture)
{
    BMX_REQUIRE(mixture, "mixture");
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    BMX_TRY(bmx_job_init(&job, theirs, NULL, mixture->parameters.n_columns));
    *ours = job.rows;
    return BMX_OK;
}

bmx_status bmx_integer_score(const bmx_integer_mixture *mixture, const bmx_rows *features,
                             uint32_t max_score, const bmx_compute *compute, uint32_t *scores,
                             int64_t *labels)
{
    bmx_rows rows;
    bmx_compute ours;
    const bmx_fixed_kernels *kernels = NULL;
    BMX_TRY(bmx_import_host_rows(&rows, features, mixture));
    BMX_TRY(bmx_fixed_setup(&ours, compute, &kernels));
    if (rows.dtype != BMX_UINT8)
        return bmx_fail(BMX_ERR_ARGUMENT, "features must be uint8; quantise other rows first");
    if (bmx_mul(bmx_mul(rows.n_rows, mixture->parameters.n_states), sizeof *labels) > PTRDIFF_MAX)
        return bmx_fail(BMX_ERR_LIMIT, "the size of the scores of %zu rows overflows", rows.n_rows);
    const bmx_integer_task task = {
        &mixture->parameters, &mixture->packed, &rows, max_score, scores, labels};
    return bmx_cpu_score_integers(kernels, &task, &ours);
}
