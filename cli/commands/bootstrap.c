#include "bellmix/bootstrap.h"
#include "commands/commands.h"
#include "commands/fitting.h"
#include "output/csv.h"
#include "output/model.h"
#include "rows/dataset.h"
#include "support/memory.h"
#include "support/message.h"
#include "support/progress.h"

typedef struct {
    bmx_bootstrap_options bootstrap;
    input_settings input;
    bmx_compute compute;
} bootstrap_settings;

static const option_spec options[] = {
    {"replicates", "N", 0, OPTION_POSITIVE, offsetof(bootstrap_settings, bootstrap.n_replicates),
     "how many samples to fit (default: 999)"},
    {"confidence", "X", 0, OPTION_REAL, offsetof(bootstrap_settings, bootstrap.confidence),
     "of the intervals (default: 0.95)"},
    {"seed", "N", 0, OPTION_WHOLE, offsetof(bootstrap_settings, bootstrap.seed),
     "the same seed gives the same result (default: 0)"},
    {"reg-covar", "X|auto", 0, OPTION_REG_COVAR, offsetof(bootstrap_settings, bootstrap.reg_covar),
     "as MODEL was fitted with (default: auto)"},
    {"weights", "COLUMN", 0, OPTION_TEXT, offsetof(bootstrap_settings, input.weights),
     "count each row as many times as this column says"},
    {"labels", "COLUMN", 0, OPTION_TEXT, offsetof(bootstrap_settings, input.keep),
     "the known classes, if MODEL was fitted with them"},
    {0},
};

/* Which parameter a line is about. What it lacks is SIZE_MAX or "". */
typedef struct {
    const char *kind;
    size_t component;
    const char *column, *other_column;
} parameter;

static void print_line(parameter p, double estimate, const bmx_bootstrap_result *result, size_t at)
{
    put_text(p.kind);
    if (p.component == SIZE_MAX)
        put_text("");
    else
        put_count(p.component);
    put_text(p.column);
    put_text(p.other_column);
    put_double(estimate);
    put_double(result->standard_errors[at]);
    put_double(result->lower[at]);
    put_double(result->upper[at]);
    end_row();
}

static void print_covariances(const bmx_parameters *m, char **names,
                              const bmx_bootstrap_result *result)
{
    const size_t k = m->n_components, d = m->n_columns, first = k + k * d;
    const bool matrix = has_matrices(m->covariance), ball = m->covariance == BMX_SPHERICAL;
    const size_t size = matrix ? d * d : ball ? 1 : d;
    for (size_t i = 0; i < result->n_values - first; i++) {
        const size_t b = i % size % d, a = matrix ? i % size / d : b;
        const parameter p = {a == b ? "variance" : "covariance",
                             m->covariance == BMX_TIED ? SIZE_MAX : i / size, ball ? "" : names[a],
                             a == b ? "" : names[b]};
        if (a <= b)
            print_line(p, m->spread[i], result, first + i);
    }
}

static void print_result(const bmx_parameters *m, const bmx_bootstrap_result *result)
{
    static const char *const header[] = {"parameter", "component",      "column", "other_column",
                                         "estimate",  "standard_error", "lower",  "upper"};
    const size_t k = m->n_components, d = m->n_columns;
    char **names = column_names_of(m);
    for (size_t c = 0; c < sizeof header / sizeof *header; c++)
        put_text(header[c]);
    end_row();
    for (size_t j = 0; j < k; j++)
        print_line((parameter){"weight", j, "", ""}, m->weights[j], result, j);
    for (size_t i = 0; i < k * d; i++)
        print_line((parameter){"mean", i / d, names[i % d], ""}, m->means[i], result, k + i);
    print_covariances(m, names, result);
    free_texts(names, d);
    if (result->n_dropped)
        note("dropped %zu of %zu replicates, in which a component collapsed", result->n_dropped,
             result->n_dropped + result->n_kept);
}

static bool run(const command *self, int argc, char **argv)
{
    bootstrap_settings settings = {.input.group_option = "--labels"};
    bmx_bootstrap_options_init(&settings.bootstrap, sizeof settings.bootstrap);
    const option_group own = {"Resampling", options, &settings};
    char **paths = parse_with_data(self, own, &settings.input, &settings.compute, argc, argv);
    const bmx_model *model = load_checked(paths[0], paths + 1, &settings.input);
    if (!model)
        return false;
    const bmx_parameters parameters = parameters_of(model);
    dataset data = {0};
    bmx_bootstrap_result *result = NULL;
    bool ok = dataset_load_for(&data, paths + 1, &settings.input, model, &settings.compute);
    settings.bootstrap.labels = data.classes.labels;
    show_work(&settings.compute, "fitting replicates");
    ok = ok && succeeded(bmx_bootstrap(model, &data.rows, &settings.bootstrap, &settings.compute,
                                       &result),
                         NULL);
    progress_clear();
    if (ok)
        print_result(&parameters, result);
    bmx_bootstrap_free(result);
    dataset_free(&data);
    return ok;
}

const command bootstrap_command = {
    .name = "bootstrap",
    .summary = "give a model's parameters standard errors",
    .operands = "MODEL DATA...",
    .n_operands = 2,
    .more_operands = true,
    .description =
        "Fits MODEL again to samples of DATA, the rows that it was fitted to, and prints each\n"
        "parameter with its standard error and interval.\n",
    .examples =
        "  bellmix bootstrap faithful.bmx faithful.csv\n"
        "  bellmix bootstrap faithful.bmx faithful.csv --replicates 9999 --confidence 0.99\n",
    .run = run,
};
