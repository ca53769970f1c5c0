#include <stdlib.h>

#include "commands/commands.h"
#include "output/model.h"
#include "rows/dataset.h"

typedef struct {
    bool json;
    input_settings input;
    bmx_compute compute;
} summary_settings;

static const option_spec options[] = {
    {"weights", "COLUMN", 0, OPTION_TEXT, offsetof(summary_settings, input.weights),
     "count each row as many times as this column says"},
    ERROR_OPTIONS(summary_settings),
    {"json", NULL, 0, OPTION_FLAG, offsetof(summary_settings, json),
     "print the model and the summary as one JSON object"},
    {0},
};

static void print_json(const bmx_model *model, const bmx_summary *s)
{
    json_t *sizes = json_array();
    for (size_t j = 0; j < parameters_of(model).n_components; j++)
        json_array_append_new(sizes, json_finite(s->sizes[j]));
    json_t *extra =
        json_pack("{sI so so so so so so}", "n_parameters", (json_int_t)s->n_parameters, "sizes",
                  sizes, "total_weight", json_finite(s->total_weight), "log_likelihood",
                  json_finite(s->log_likelihood), "bic", json_finite(s->bic), "aic",
                  json_finite(s->aic), "icl", json_finite(s->icl));
    if (parameters_of(model).noise_box)
        json_object_set_new(extra, "noise_size", json_finite(s->noise_size));
    print_model_json(model, extra);
    json_decref(extra);
}

static bool run(const command *self, int argc, char **argv)
{
    summary_settings settings = {0};
    const option_group own = {"The summary", options, &settings};
    char **paths = parse_with_data(self, own, &settings.input, &settings.compute, argc, argv);
    const bmx_model *model = load_checked(paths[0], paths + 1, &settings.input);
    if (!model)
        return false;
    dataset data = {0};
    bmx_summary summary = {0};
    const bool ok = dataset_load_for(&data, paths + 1, &settings.input, model, &settings.compute) &&
                    summarize(model, &data.rows, &settings.compute, &summary);
    if (ok)
        (settings.json ? print_json : print_summary)(model, &summary);
    free(summary.sizes);
    dataset_free(&data);
    return ok;
}

const command summary_command = {
    .name = "summary",
    .summary = "sum up a model and its fit to some rows",
    .operands = "MODEL DATA...",
    .n_operands = 2,
    .more_operands = true,
    .description =
        "Prints the number of parameters, the log-likelihood, BIC and ICL, and each component's\n"
        "weight, size, means and standard deviations. On a terminal, fit and select do so too.\n",
    .examples = "  bellmix summary faithful.bmx faithful.csv\n"
                "  bellmix summary faithful.bmx held-out.csv --json\n",
    .run = run,
};
