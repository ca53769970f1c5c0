/* Rows, models and labels, between R's values and the library's. */
#include "call.h"

/* R has transposed the rows, so that each is a column of its matrix. */
bmx_rows given_rows(const call *c)
{
    const size_t d = extent(c->arguments, "rows", 0), n = extent(c->arguments, "rows", 1);
    bmx_rows rows = {.size = sizeof rows, .n_rows = n, .n_columns = d};
    const double *values = doubles(c->arguments, "rows", n * d);
    rows.data = n ? values : NULL;
    rows.weights = optional_doubles(c->arguments, "weights", n);
    for (size_t i = 0; i < n * d && rows.missing == BMX_MISSING_ERROR; i++)
        if (ISNAN(values[i]))
            rows.missing = BMX_MISSING_MARGINALIZE;
    return rows;
}

const bmx_model *given_model(call *c)
{
    SEXP model = member(c->arguments, "model");
    const size_t d = extent(model, "means", 0), k = extent(model, "means", 1);
    if (!d || !k)
        Rf_errorcall(R_NilValue, "`means` must be a matrix with a column for each component");
    bmx_form form = 0;
    bmx_form_info info = {.size = sizeof info};
    check(c, bmx_form_named(string(model, "form"), &form));
    check(c, bmx_form_describe(form, k, d, &info));

    bmx_parameters p = {.size = sizeof p, .covariance = form, .n_components = k, .n_columns = d};
    p.weights = doubles(model, "proportions", k);
    p.means = doubles(model, "means", k * d);
    p.spread = doubles(model, "covariances", info.shape[0] * info.shape[1] * info.shape[2]);
    p.log_determinants = optional_doubles(model, "log_determinants", k);
    p.reg_covar = optional_doubles(model, "reg_covar", d);
    p.column_names = optional_strings(model, "columns", d);
    p.unnormalized = flag(model, "unnormalized");
    p.noise_weight = number(model, "noise_proportion", 0);
    p.noise_box = optional_doubles(model, "noise_box", 2 * d);
    p.df = optional_doubles(model, "df", k);
    p.fixed_df = flag(model, "fixed_df");
    p.n_factors = extent(model, "loadings", 1);
    p.loadings = optional_doubles(model, "loadings", k * p.n_factors * d);
    check(c, bmx_model_create(&p, &c->model));
    return c->model;
}

void add_model(call *c, SEXP record, const bmx_model *model)
{
    bmx_parameters p = {.size = sizeof p};
    check(c, bmx_model_parameters(model, &p));
    const size_t k = p.n_components, d = p.n_columns;
    bmx_form_info info = {.size = sizeof info};
    check(c, bmx_form_describe(bmx_model_form(model), k, d, &info));

    add_strings(record, "form", &info.name, 1);
    add_strings(record, "columns", p.column_names, d);
    add_doubles(record, "proportions", p.weights, k);
    add_array(record, "means", p.means, 2, (size_t[]){k, d});
    add_array(record, "covariances", p.spread, info.n_axes, info.shape);
    add_array(record, "loadings", p.loadings, 3, (size_t[]){k, p.n_factors, d});
    add_doubles(record, "df", p.df, k);
    add_flag(record, "fixed_df", p.fixed_df);
    add_number(record, "noise_proportion", p.noise_weight);
    add_array(record, "noise_box", p.noise_box, 2, (size_t[]){2, d});
    add_doubles(record, "reg_covar", p.reg_covar, d);
    add_flag(record, "unnormalized", p.unnormalized);
    add_number(record, "n_parameters", (double)bmx_model_n_parameters(model));
}

/* Components count from 1, which leaves 0 for noise. */
void add_labels(SEXP record, const int64_t *labels, size_t n)
{
    int *from_one = INTEGER(add(record, "labels", Rf_allocVector(INTSXP, (R_xlen_t)n)));
    for (size_t i = 0; i < n; i++)
        from_one[i] = (int)labels[i] + 1;
}
