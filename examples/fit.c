/* Fits two components to a few rows, and scores a new one.
 *
 *     cc fit.c $(pkg-config --cflags --libs bellmix) */
#include <bellmix/bellmix.h>
#include <stdio.h>

int main(void)
{
    const double table[] = {1.0, 2.1, 1.2, 1.9, 0.8, 2.2, 7.9, 9.0, 8.2, 9.3, 8.0, 8.6};
    const double point[] = {8.0, 9.0};
    const bmx_rows rows = {.size = sizeof rows, .data = table, .n_rows = 6, .n_columns = 2};
    const bmx_rows query = {.size = sizeof query, .data = point, .n_rows = 1, .n_columns = 2};

    bmx_fit_options options;
    bmx_fit_options_init(&options, sizeof options);
    options.n_components = 2;
    options.covariance = BMX_DIAG;

    double density;
    int64_t label;
    const bmx_outputs outputs = {.size = sizeof outputs, .log_density = &density, .labels = &label};

    bmx_model *model = NULL;
    bmx_status status = bmx_fit(&rows, &options, NULL, &model, NULL);
    if (status == BMX_OK)
        status = bmx_evaluate(model, &query, NULL, &outputs);
    if (status == BMX_OK)
        printf("component %d, log density %.3f\n", (int)label, density);
    else
        fprintf(stderr, "%s\n", bmx_last_error());
    bmx_model_free(model);
    return status != BMX_OK;
}
