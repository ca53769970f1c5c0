#include "mixture/search/starts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/init/start.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/search/draft.h"

/* Takes over the model, unless it is null. */
static bmx_status keep(bmx_starts *s, bmx_model *model)
{
    if (model && s->count == s->capacity) {
        bmx_trial *grown = realloc(s->trials, (2 * s->capacity + 16) * sizeof *grown);
        if (!grown) {
            bmx_model_free(model);
            return bmx_fail_memory("the starts");
        }
        s->trials = grown;
        s->capacity = 2 * s->capacity + 16;
    }
    if (model)
        s->trials[s->count++] = bmx_trial_from(model);
    return BMX_OK;
}

void bmx_starts_free(bmx_starts *s)
{
    for (size_t i = 0; i < s->count; i++)
        bmx_model_free(s->trials[i].model);
    free(s->trials);
}

static size_t draw(bmx_starts *s, size_t count)
{
    return (size_t)(bmx_uniform(&s->random) * (double)count);
}

/* The model of k groups of the rows, or null if they cannot be so grouped. */
static bmx_status group(bmx_starts *s, const bmx_rows *rows, size_t k, bmx_start start,
                        bmx_model **model)
{
    const bmx_form_entry *form =
        s->form->layout == BMX_SPHERICAL ? bmx_find_form(BMX_DIAG) : s->form;
    const bmx_start_plan plan = {form, k, start, .seed = draw(s, (size_t)1 << 52)};
    const size_t d = rows->n_columns;
    if (rows->n_rows < k)
        return BMX_OK;
    bmx_job job;
    bmx_em em = {0};
    bmx_columns columns = {0};
    double *reg = bmx_alloc(d, sizeof *reg);
    bmx_status status = bmx_job_init(&job, rows, &s->compute, d);
    if (status == BMX_OK)
        status = reg ? bmx_job_open(&job, true) : bmx_fail_memory("the starts");
    if (status == BMX_OK)
        status = bmx_columns_alloc(d, &columns);
    if (status == BMX_OK)
        status = bmx_measure_columns(&job, NULL, &columns);
    if (status == BMX_OK) {
        const bmx_m_step m_step =
            bmx_max_likelihood(bmx_resolve_reg(BMX_REG_AUTO, NULL, columns.variances, d, reg), 0);
        status = bmx_start_em(&em, &job, &m_step, &columns, &plan);
    }
    if (status == BMX_OK)
        bmx_model_swap(model, &em.model);
    bmx_em_close(&em);
    bmx_job_close(&job);
    free(columns.means);
    free(reg);
    return status == BMX_ERR_DATA ? BMX_OK : status;
}

bmx_status bmx_start_afresh(bmx_starts *s, bmx_start plain, size_t count)
{
    static const bmx_start kinds[] = {BMX_START_KMEANS, BMX_START_KMEANS_PP, BMX_START_RANDOM_ROWS,
                                      BMX_START_RANDOM};
    bmx_status status = BMX_OK;
    for (size_t i = 0; status == BMX_OK && i < count; i++) {
        /* A spherical component measures distance in the columns' own units. */
        const bool raw = i % 8 == 0 || (s->form->layout == BMX_SPHERICAL && i % 4 != 1);
        const bmx_start start = i % 8 == 0 ? plain : kinds[i == 1 ? 0 : 1 + i % 3];
        bmx_model *groups = NULL, *model = NULL;
        status = group(s, raw ? &s->sample->rows : &s->sample->standard, s->k, start, &groups);
        if (groups)
            status = bmx_recast(groups, s->form, raw ? NULL : s->sample, &model);
        if (status == BMX_OK)
            status = keep(s, model);
        bmx_model_free(groups);
    }
    return status;
}

/* A fit, and what it makes of the sample's rows. */
typedef struct {
    const bmx_model *model;
    int64_t *labels;
    double *densities;
    double *members; /* room for the rows and their weights */
} parent;

static bmx_status label_rows(const bmx_starts *s, const parent *p)
{
    const bmx_outputs outputs = {
        .size = sizeof outputs, .labels = p->labels, .log_density = p->densities};
    return bmx_evaluate(p->model, &s->sample->rows, &s->compute, &outputs);
}

static bmx_rows members_of(const parent *p, const bmx_rows *all, size_t j)
{
    const size_t d = all->n_columns;
    double *weights = p->members + all->n_rows * d;
    bmx_rows rows = *all;
    rows.n_rows = 0;
    for (size_t i = 0; i < all->n_rows; i++) {
        if ((size_t)p->labels[i] != j)
            continue;
        memcpy(p->members + rows.n_rows * d, (const double *)all->data + i * d, d * sizeof(double));
        weights[rows.n_rows++] = bmx_row_weight(all, i);
    }
    rows.data = p->members;
    rows.weights = all->weights ? weights : NULL;
    return rows;
}

static bmx_status begin_child(const bmx_starts *s, const bmx_model *from, size_t except,
                              bmx_draft *draft)
{
    const bmx_status status = bmx_draft_begin(draft, s->form, from->k + 1, from->d);
    if (status == BMX_OK)
        bmx_draft_add_all(draft, from, except, 1, NULL);
    return status;
}

/* Component j's rows become two groups. */
static bmx_status split(bmx_starts *s, const parent *p, size_t j, bmx_start start,
                        bmx_model **child)
{
    const bool raw = s->form->layout == BMX_SPHERICAL;
    const bmx_rows rows = members_of(p, raw ? &s->sample->rows : &s->sample->standard, j);
    bmx_model *halves = NULL;
    bmx_draft draft;
    bmx_status status = group(s, &rows, 2, start, &halves);
    if (halves && (status = begin_child(s, p->model, j, &draft)) == BMX_OK) {
        bmx_draft_add_all(&draft, halves, SIZE_MAX, p->model->weights[j], raw ? NULL : s->sample);
        status = bmx_draft_finish(&draft, child);
    }
    bmx_model_free(halves);
    return status;
}

/* Component j becomes a tight one inside a diffuse one, as heavy tails call for. */
static bmx_status split_by_scale(const bmx_starts *s, const bmx_model *from, size_t j,
                                 bmx_model **child)
{
    bmx_draft draft;
    const bmx_status status = begin_child(s, from, j, &draft);
    if (status != BMX_OK)
        return status;
    bmx_draft_add(&draft, (bmx_draft_part){from, j, 0.6 * from->weights[j], 0.4, NULL});
    bmx_draft_add(&draft, (bmx_draft_part){from, j, 0.4 * from->weights[j], 1.9, NULL});
    return bmx_draft_finish(&draft, child);
}

/* Adds a light component at the least likely row that no earlier call has used. */
static bmx_status add_at_outlier(const bmx_starts *s, const parent *p, bmx_model **child)
{
    const size_t n = s->sample->rows.n_rows, d = p->model->d;
    size_t worst = 0;
    for (size_t i = 1; i < n; i++)
        worst = p->densities[i] < p->densities[worst] ? i : worst;
    p->densities[worst] = INFINITY;
    bmx_draft draft;
    const bmx_status status = begin_child(s, p->model, SIZE_MAX, &draft);
    if (status != BMX_OK)
        return status;
    const size_t j = (size_t)p->labels[worst];
    bmx_draft_add(&draft, (bmx_draft_part){p->model, j, 0.1 * p->model->weights[j], 1, NULL});
    const double *row = (const double *)s->sample->rows.data + worst * d;
    for (size_t a = 0; a < d; a++)
        if (!isnan(row[a]))
            draft.model->means[p->model->k * d + a] = row[a];
    return bmx_draft_finish(&draft, child);
}

/* Ways to add a component, numbered so that the first few are the most varied. */
static bmx_status make_child(bmx_starts *s, const parent *p, size_t way, size_t j,
                             bmx_model **child)
{
    if (way == 0)
        return split(s, p, j, BMX_START_KMEANS, child);
    if (way == 1 && s->form->layout != BMX_TIED)
        return split_by_scale(s, p->model, j, child);
    return split(s, p, j, BMX_START_RANDOM_ROWS, child);
}

static size_t heaviest(const bmx_model *model)
{
    size_t best = 0;
    for (size_t j = 1; j < model->k; j++)
        best = model->weights[j] > model->weights[best] ? j : best;
    return best;
}

/* Reaches a k that is further off by splitting the heaviest component, again and again. */
static bmx_status grow_far(bmx_starts *s, parent p)
{
    bmx_model *latest = NULL;
    bmx_status status = BMX_OK;
    while (status == BMX_OK && p.model && p.model->k < s->k) {
        bmx_model *child = NULL;
        status = label_rows(s, &p);
        if (status == BMX_OK)
            status = split(s, &p, heaviest(p.model), BMX_START_KMEANS_PP, &child);
        bmx_model_free(latest);
        p.model = latest = child;
    }
    return status == BMX_OK ? keep(s, latest) : status;
}

static bmx_status grow_by_one(bmx_starts *s, const parent *p, size_t most)
{
    enum { WAYS = 3, OUTLIERS = 2 };
    const size_t k = p->model->k, first = draw(s, k), count = OUTLIERS + bmx_min(most, WAYS * k);
    bmx_status status = label_rows(s, p);
    for (size_t i = 0; status == BMX_OK && i < count; i++) {
        bmx_model *child = NULL;
        status = i < OUTLIERS ? add_at_outlier(s, p, &child)
                              : make_child(s, p, (i - OUTLIERS) / k, (first + i) % k, &child);
        if (status == BMX_OK)
            status = keep(s, child);
    }
    return status;
}

static bmx_status grow(bmx_starts *s, const bmx_model *from, size_t most)
{
    const size_t n = s->sample->rows.n_rows;
    const parent p = {from, bmx_alloc(n, sizeof(int64_t)), bmx_alloc(n, sizeof(double)),
                      bmx_alloc(n * (from->d + 1), sizeof(double))};
    const bmx_status status = !p.labels || !p.densities || !p.members
                                  ? bmx_fail_memory("the starts")
                              : from->k + 1 == s->k ? grow_by_one(s, &p, most)
                                                    : grow_far(s, p);
    free(p.labels);
    free(p.densities);
    free(p.members);
    return status;
}

/* Each start keeps another run of k components. Their neighbours take over the others' rows. */
static bmx_status shrink(bmx_starts *s, const bmx_model *from, size_t most)
{
    const size_t first = draw(s, from->k);
    bmx_status status = BMX_OK;
    for (size_t i = 0; status == BMX_OK && i < bmx_min(most, from->k); i++) {
        bmx_draft draft;
        bmx_model *model = NULL;
        status = bmx_draft_begin(&draft, s->form, s->k, from->d);
        if (status != BMX_OK)
            break;
        for (size_t c = 0; c < s->k; c++) {
            const size_t j = (first + i + c) % from->k;
            bmx_draft_add(&draft, (bmx_draft_part){from, j, from->weights[j], 1, NULL});
        }
        status = bmx_draft_finish(&draft, &model);
        if (status == BMX_OK)
            status = keep(s, model);
    }
    return status;
}

bmx_status bmx_start_from(bmx_starts *s, const bmx_model *other, size_t most)
{
    if (other->k != s->k)
        return (other->k < s->k ? grow : shrink)(s, other, most);
    bmx_model *model = NULL;
    const bmx_status status = bmx_recast(other, s->form, NULL, &model);
    return status == BMX_OK ? keep(s, model) : status;
}
