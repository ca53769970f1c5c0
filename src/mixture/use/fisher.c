/* Fisher vectors are each set's statistics, moved to the means and scaled. */
#include "bellmix/fisher.h"

#include <math.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "mixture/model/family.h"
#include "mixture/use/fisher_terms.h"
#include "mixture/use/sets.h"

static const bmx_fisher_options DEFAULTS = {.alpha = 0.5};

/* VLFeat leaves out the components, and then the responsibilities, that are below this. */
static const double VLFEAT_LEAST = 1e-6;

void bmx_fisher_options_init(bmx_fisher_options *options, size_t size)
{
    bmx_fill_defaults(options, size, &DEFAULTS, sizeof DEFAULTS);
}

/* Also fills in the usual parts. */
static bmx_status import_options(const bmx_model *model, const bmx_fisher_options *theirs,
                                 bmx_fisher_options *o)
{
    *o = DEFAULTS;
    BMX_TRY(bmx_import(o, sizeof *o, theirs, "bmx_fisher_options"));
    BMX_TRY(bmx_require_plain(model, "Fisher vectors"));
    if (bmx_is_matrix(model->covariance))
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "Fisher vectors need diag or spherical covariance, and the model's is %s",
                        bmx_form_name(model->covariance));
    if ((unsigned)o->convention > BMX_FISHER_SKIMAGE)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_fisher_convention", (int)o->convention);
    if (!(o->alpha > 0 && o->alpha <= 1))
        return bmx_fail(BMX_ERR_ARGUMENT, "alpha is %g; it must be above 0 and at most 1",
                        o->alpha);
    if (o->parts >= 2 * BMX_FISHER_POOLED)
        return bmx_fail(BMX_ERR_ARGUMENT, "parts has unknown bits: %u", o->parts);
    if (o->convention != BMX_FISHER_YAEL && (o->raw || o->parts & BMX_FISHER_POOLED))
        return bmx_fail(BMX_ERR_ARGUMENT, "only the yael convention has %s terms",
                        o->raw ? "raw" : "pooled");
    const unsigned weights = o->convention == BMX_FISHER_VLFEAT ? 0 : BMX_FISHER_WEIGHTS;
    if (o->parts & BMX_FISHER_WEIGHTS & ~weights)
        return bmx_fail(BMX_ERR_ARGUMENT, "the vlfeat convention has no terms for the weights");
    if (o->parts == 0)
        o->parts = weights | BMX_FISHER_MEANS | BMX_FISHER_VARIANCES;
    return BMX_OK;
}

bmx_status bmx_fisher_length(const bmx_model *model, const bmx_fisher_options *options,
                             size_t *length)
{
    BMX_REQUIRE(model && length, "model and length");
    bmx_fisher_options o;
    BMX_TRY(import_options(model, options, &o));
    *length = bmx_count_fisher_terms(&o, model->k, model->d);
    return BMX_OK;
}

typedef struct {
    bmx_fisher_terms terms;
    const bmx_rows *sets;
    char *vectors;
    size_t vector_size; /* in bytes */
} encoding;

static bool take_sums(size_t set, const bmx_sums *sums, void *context)
{
    const encoding *e = context;
    return bmx_write_fisher_terms(&e->terms, sums, (double)e->sets[set].n_rows,
                                  e->vectors + set * e->vector_size);
}

/* The usual fraction leaves room for a square root. A lower power magnifies small terms further. */
static double negligible_fraction(const bmx_fisher_options *o, bmx_dtype dtype)
{
    const double alpha = o->signed_power ? o->alpha : 1;
    return pow(bmx_negligible(dtype), fmax(1, 0.5 / alpha));
}

static bmx_status encode(const bmx_model *model, const encoding *e, bmx_sets sets)
{
    const bmx_fisher_options *o = &e->terms.options;
    BMX_OWNED double *log_weights = bmx_alloc(2 * model->k, sizeof *log_weights);
    if (!log_weights)
        return bmx_fail_memory("Fisher vectors");
    double *floors = log_weights + model->k;
    const double least = o->convention == BMX_FISHER_VLFEAT ? VLFEAT_LEAST : 0;
    const double fraction = negligible_fraction(least > 0 ? &DEFAULTS : o, sets.rows->dtype);
    bool any = false;
    for (size_t j = 0; j < model->k; j++) {
        any |= model->weights[j] >= least;
        log_weights[j] = model->weights[j] >= least ? model->log_weights[j] : -INFINITY;
        floors[j] = fmax(fraction * fmin(model->weights[j], 1), BMX_LOWEST_FLOOR);
    }
    if (!any)
        return bmx_fail(BMX_ERR_DATA, "the vlfeat convention needs a weight of at least %g", least);
    for (size_t set = 0; set < sets.n_sets; set++)
        if (sets.rows[set].n_rows == 0)
            memset(e->vectors + set * e->vector_size, 0, e->vector_size);

    bmx_mixture mixture = bmx_model_view(model);
    mixture.log_weights = log_weights;
    sets.mixture = &mixture;
    sets.pass = &(bmx_pass){.floors = o->hard ? NULL : floors, .hard = o->hard, .cut = least};
    return bmx_sum_sets(&sets);
}

bmx_status bmx_fisher_vectors(const bmx_model *model, const bmx_rows *sets, size_t n_sets,
                              const bmx_fisher_options *options, const bmx_compute *compute,
                              void *vectors)
{
    BMX_DEFAULT_MODES;
    if (!model || (n_sets > 0 && (!sets || !vectors)))
        return bmx_fail(BMX_ERR_ARGUMENT, "model, sets and vectors must not be null");
    encoding e = {.terms.model = model, .vectors = vectors};
    bmx_compute where = {.size = sizeof where};
    BMX_OWNED bmx_rows *rows = NULL;
    BMX_TRY(import_options(model, options, &e.terms.options));
    BMX_TRY(bmx_import(&where, sizeof where, compute, "bmx_compute"));
    BMX_TRY(bmx_import_sets(sets, n_sets, compute, model->d, &rows));
    if (n_sets == 0)
        return BMX_OK;
    e.sets = rows;
    e.terms.dtype = bmx_result_dtype(rows->dtype);
    e.vector_size = bmx_count_fisher_terms(&e.terms.options, model->k, model->d) *
                    bmx_dtype_size(e.terms.dtype);
    if (bmx_mul(n_sets, e.vector_size) > PTRDIFF_MAX)
        return bmx_fail(BMX_ERR_LIMIT, "the size of %zu vectors overflows", n_sets);
    const bmx_sets task = {
        .rows = rows, .n_sets = n_sets, .compute = &where, .take = take_sums, .context = &e};
    return encode(model, &e, task);
}
