/* Prints the mean and variance of four numbers. It is both C and C++. */
#include <bellmix/bellmix.h>
#include <stdio.h>

int main(void)
{
    static const double values[] = {1, 3, 5, 11};
    static bmx_rows rows;
    static bmx_parameters fitted;
    rows.size = sizeof rows;
    rows.data = values;
    rows.n_rows = 4;
    rows.n_columns = 1;
    fitted.size = sizeof fitted;

    bmx_fit_options options;
    bmx_fit_options_init(&options, sizeof options);
    bmx_model *model = NULL;
    if (bmx_fit(&rows, &options, NULL, &model, NULL) != BMX_OK ||
        bmx_model_parameters(model, &fitted) != BMX_OK) {
        fprintf(stderr, "%s\n", bmx_last_error());
        return 1;
    }
    printf("%.3f %.3f\n", fitted.means[0], fitted.spread[0]);
    bmx_model_free(model);
    return 0;
}
