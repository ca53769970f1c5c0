/* Fitting and selecting. An option that R leaves NULL keeps the library's default. */
#include "call.h"

/* The numbers of the forms that `forms` names, and how many forms there are. */
void task_forms(call *c)
{
    const size_t count = (size_t)Rf_xlength(member(c->arguments, "forms"));
    const char *const *names = optional_strings(c->arguments, "forms", count);
    double *numbers = add_space(c->result, "numbers", count);
    for (size_t i = 0; i < count; i++) {
        bmx_form form = 0;
        check(c, bmx_form_named(names[i], &form));
        numbers[i] = form;
    }
    add_number(c->result, "n_forms", (double)bmx_form_count());
}

void task_nulls(call *c)
{
    const bmx_rows rows = given_rows(c);
    check(c, bmx_find_nulls(&rows, NULL, add_space(c->result, "nulls", rows.n_columns)));
}

/* The members that bmx_fit_options and bmx_select_options have in common. */
#define SET_SHARED_OPTIONS(o, given, d)                                                            \
    do {                                                                                           \
        (o).column_names = optional_strings(given, "columns", d);                                  \
        (o).seed = (uint64_t)number(given, "seed", 0);                                             \
        (o).restarts = (size_t)number(given, "restarts", 1);                                       \
        if (optional_doubles(given, "max_iter", 1))                                                \
            (o).max_iter = (size_t)number(given, "max_iter", 0);                                   \
        (o).tol = number(given, "tol", (o).tol);                                                   \
        (o).reg_covar = number(given, "reg_covar", (o).reg_covar);                                 \
        (o).noise = flag(given, "noise");                                                          \
        (o).df = flag(given, "estimate_df") ? BMX_DF_AUTO : number(given, "df", 0);                \
        (o).n_factors = (size_t)number(given, "factors", 0);                                       \
    } while (0)

static void add_outcome(SEXP record, size_t n_iter, bool converged, const uint8_t *conditions,
                        size_t k)
{
    add_number(record, "n_iter", (double)n_iter);
    add_flag(record, "converged", converged);
    int *collapsed = LOGICAL(add(record, "collapsed", Rf_allocVector(LGLSXP, (R_xlen_t)k)));
    for (size_t j = 0; j < k; j++)
        collapsed[j] = (conditions[j] & BMX_COLLAPSED) != 0;
}

void task_fit(call *c)
{
    const bmx_rows rows = given_rows(c);
    SEXP given = member(c->arguments, "options");
    bmx_fit_options options;
    bmx_fit_options_init(&options, sizeof options);
    SET_SHARED_OPTIONS(options, given, rows.n_columns);
    options.n_components = (size_t)number(c->arguments, "k", 1);
    options.covariance = (bmx_form)number(c->arguments, "form", BMX_FULL);
    options.algorithm = flag(c->arguments, "plain") ? BMX_ALGORITHM_EM : BMX_ALGORITHM_AUTO;
    check(c, bmx_fit(&rows, &options, &c->compute, &c->model, &c->report));

    const bmx_fit_report *r = c->report;
    add_model(c, c->result, c->model);
    add_outcome(c->result, r->n_iter, r->converged, r->conditions, options.n_components);
    if (r->collapse_message)
        add_strings(c->result, "collapse_message", &r->collapse_message, 1);
}

/* A row of the selection's table, and its model if it has one. */
static SEXP describe_candidate(call *c, size_t rank, size_t d)
{
    bmx_candidate found = {.size = sizeof found};
    bmx_form_info info = {.size = sizeof info};
    check(c, bmx_selection_candidate(c->selection, rank, &found));
    check(c, bmx_form_describe(found.covariance, found.n_components, d, &info));

    SEXP row = PROTECT(new_record()), model = PROTECT(new_record());
    add_number(row, "k", (double)found.n_components);
    add_strings(row, "form", &info.name, 1);
    add_number(row, "bic", found.bic);
    add_number(row, "aic", found.aic);
    add_number(row, "icl", found.icl);
    add_number(row, "log_likelihood", found.log_likelihood);
    add_number(row, "n_parameters", (double)found.n_parameters);
    add_flag(row, "converged", found.converged);
    add_number(row, "flaw", found.flaw);
    add_number(row, "column", (double)found.column + 1);
    if (found.model) {
        add_model(c, model, found.model);
        add_outcome(model, found.n_iter, found.converged, found.conditions, found.n_components);
        add(row, "model", record_as_list(model));
    }
    SEXP list = record_as_list(row);
    UNPROTECT(2);
    return list;
}

void task_select(call *c)
{
    const bmx_rows rows = given_rows(c);
    SEXP given = member(c->arguments, "options");
    bmx_select_options options;
    bmx_select_options_init(&options, sizeof options);
    SET_SHARED_OPTIONS(options, given, rows.n_columns);
    options.n_components = sizes(c->arguments, "k", &options.n_counts);
    options.criterion = (bmx_criterion)number(c->arguments, "criterion", BMX_BIC);
    size_t n_forms = 0;
    const size_t *forms = sizes(c->arguments, "forms", &n_forms);
    options.covariances = 0;
    for (size_t i = 0; i < n_forms; i++)
        options.covariances |= 1U << forms[i];
    check(c, bmx_select(&rows, &options, &c->compute, &c->selection));

    const size_t count = bmx_selection_count(c->selection);
    SEXP candidates = add(c->result, "candidates", Rf_allocVector(VECSXP, (R_xlen_t)count));
    for (size_t rank = 0; rank < count; rank++)
        SET_VECTOR_ELT(candidates, (R_xlen_t)rank, describe_candidate(c, rank, rows.n_columns));
}
