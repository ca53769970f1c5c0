/* Scoring, summarising, sampling, loading and saving. */
#include <math.h>

#include "call.h"

static size_t components_of(const call *c)
{
    return extent(member(c->arguments, "model"), "means", 1);
}

static size_t columns_of(const call *c)
{
    return extent(member(c->arguments, "model"), "means", 0);
}

void task_evaluate(call *c)
{
    const bmx_model *model = given_model(c);
    const bmx_rows rows = given_rows(c);
    const size_t n = rows.n_rows;
    bmx_outputs outputs = {.size = sizeof outputs};
    if (flag(c->arguments, "labels"))
        outputs.labels = (int64_t *)R_alloc(n, sizeof(int64_t));
    if (flag(c->arguments, "probabilities"))
        outputs.responsibilities = add_space(c->result, "probabilities", n * components_of(c));
    if (flag(c->arguments, "log_density"))
        outputs.log_density = add_space(c->result, "log_density", n);
    check(c, bmx_evaluate(model, &rows, &c->compute, &outputs));
    add_labels(c->result, outputs.labels, outputs.labels ? n : 0);
}

void task_summarize(call *c)
{
    const bmx_model *model = given_model(c);
    const bmx_rows rows = given_rows(c);
    bmx_summary s = {.size = sizeof s, .n_parameters = bmx_model_n_parameters(model)};
    s.sizes = add_space(c->result, "sizes", components_of(c));
    check(c, bmx_summarize(model, &rows, &c->compute, &s));
    add_number(c->result, "noise_size", s.noise_size);
    add_number(c->result, "n_obs", s.total_weight);
    add_number(c->result, "log_likelihood", s.log_likelihood);
    add_number(c->result, "bic", s.bic);
    add_number(c->result, "aic", s.aic);
    add_number(c->result, "icl", s.icl);
}

void task_summary_text(call *c)
{
    const bmx_model *model = given_model(c);
    SEXP totals = member(c->arguments, "totals");
    bmx_summary s = {.size = sizeof s, .n_parameters = bmx_model_n_parameters(model)};
    s.sizes = (double *)optional_doubles(totals, "sizes", components_of(c));
    s.noise_size = number(totals, "noise_size", 0);
    s.total_weight = number(totals, "n_obs", 0);
    s.log_likelihood = number(totals, "log_likelihood", NAN);
    s.bic = number(totals, "bic", NAN);
    s.icl = number(totals, "icl", NAN);
    const char *const *names = optional_strings(c->arguments, "names", columns_of(c));
    check(c, bmx_summary_text(model, &s, names, &c->text));
    add_strings(c->result, "text", (const char *const *)&c->text, 1);
}

/* In pieces, since bmx_sample() cannot be interrupted. */
void task_sample(call *c)
{
    enum { PIECE = 1 << 16 };
    const bmx_model *model = given_model(c);
    const size_t n = (size_t)number(c->arguments, "n", 0), d = columns_of(c);
    const uint64_t seed = (uint64_t)number(c->arguments, "seed", 0);
    double *rows = add_space(c->result, "rows", n * d);
    int64_t *labels = (int64_t *)R_alloc(n, sizeof *labels);
    for (size_t first = 0; first < n; first += PIECE) {
        const size_t count = n - first < PIECE ? n - first : PIECE;
        check(c, bmx_sample(model, seed, first, count, rows + first * d, labels + first));
        R_CheckUserInterrupt();
    }
    add_labels(c->result, labels, n);
}

/* A file may hold determinants that are not its covariances', as a variational model's are. Only
 * those are kept, so that editing the covariances of any other model leaves nothing stale. */
static void add_given_determinants(call *c)
{
    bmx_parameters loaded = {.size = sizeof loaded}, computed = {.size = sizeof computed};
    check(c, bmx_model_parameters(c->model, &loaded));
    bmx_parameters without = loaded;
    without.log_determinants = NULL;
    check(c, bmx_model_create(&without, &c->twin));
    check(c, bmx_model_parameters(c->twin, &computed));
    bool given = false;
    for (size_t j = 0; j < loaded.n_components; j++)
        given |= fabs(loaded.log_determinants[j] - computed.log_determinants[j]) > 1e-9;
    if (given)
        add_doubles(c->result, "log_determinants", loaded.log_determinants, loaded.n_components);
}

void task_load(call *c)
{
    check(c, bmx_model_load(string(c->arguments, "path"), &c->model));
    add_model(c, c->result, c->model);
    add_given_determinants(c);
}

void task_save(call *c)
{
    const bmx_model *model = given_model(c);
    const bmx_model_format format = (bmx_model_format)number(c->arguments, "format", 0);
    check(c, bmx_model_save_as(model, string(c->arguments, "path"), format));
}
