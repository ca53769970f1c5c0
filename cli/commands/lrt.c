#include "bellmix/bootstrap.h"
#include "commands/commands.h"
#include "commands/fitting.h"
#include "output/csv.h"
#include "output/plan.h"
#include "rows/dataset.h"
#include "support/message.h"
#include "support/progress.h"

typedef struct {
    bmx_ratio_test_options test;
    input_settings input;
    bmx_compute compute;
} lrt_settings;

static const option_spec options[] = {
    {"covariance", "FORM", 0, OPTION_FORM, offsetof(lrt_settings, test.covariance),
     "as for fit (default: full)"},
    {"max-components", "K", 0, OPTION_POSITIVE, offsetof(lrt_settings, test.max_components),
     "stop at this many (default: 9)"},
    {"replicates", "N", 0, OPTION_POSITIVE, offsetof(lrt_settings, test.n_replicates),
     "samples for each test (default: 199)"},
    {"alpha", "X", 0, OPTION_REAL, offsetof(lrt_settings, test.alpha),
     "go on while the p-value is at most X (default: 0.05)"},
    {"seed", "N", 0, OPTION_WHOLE, offsetof(lrt_settings, test.seed),
     "the same seed gives the same result (default: 0)"},
    {"reg-covar", "X|auto", 0, OPTION_REG_COVAR, offsetof(lrt_settings, test.reg_covar),
     "as for fit (default: auto)"},
    {"weights", .kind = OPTION_REFUSED,
     .help = "replicates are drawn row by row, so repeat the rows"},
    {0},
};

static void print_result(const bmx_ratio_test_result *result)
{
    static const char *const header[] = {"n_components", "against", "statistic", "p_value",
                                         "n_dropped"};
    for (size_t c = 0; c < sizeof header / sizeof *header; c++)
        put_text(header[c]);
    end_row();
    for (size_t i = 0; i < result->n_tests; i++) {
        put_count(i + 1);
        put_count(i + 2);
        put_double(result->statistics[i]);
        put_double(result->p_values[i]);
        put_count(result->n_dropped[i]);
        end_row();
    }
    note("the tests stop at %zu component%s%s", result->n_components, plural(result->n_components),
         result->collapsed                        ? ", since one more collapses"
         : result->n_tests < result->n_components ? ", which is --max-components"
                                                  : "");
}

static bool run(const command *self, int argc, char **argv)
{
    lrt_settings settings = {0};
    bmx_ratio_test_options_init(&settings.test, sizeof settings.test);
    const option_group own = {"Testing", options, &settings};
    char **paths = parse_with_data(self, own, &settings.input, &settings.compute, argc, argv);
    if (settings.test.covariance == BMX_FACTOR)
        usage_error(self, "lrt cannot test factor covariance");
    const bmx_fit_options largest = {.size = sizeof largest,
                                     .n_components = settings.test.max_components,
                                     .covariance = settings.test.covariance};
    dataset data = {0};
    bmx_ratio_test_result *result = NULL;
    bool ok = check_plan(&(file_plan){.data = paths, .input = &settings.input}) &&
              dataset_load(&data, paths, &settings.input, &largest, &settings.compute);
    show_work(&settings.compute, "fitting replicates");
    ok = ok && succeeded(bmx_likelihood_ratio_test(&data.rows, &settings.test, &settings.compute,
                                                   &result),
                         NULL);
    progress_clear();
    if (ok)
        print_result(result);
    bmx_ratio_test_free(result);
    dataset_free(&data);
    return ok;
}

const command lrt_command = {
    .name = "lrt",
    .summary = "test how many components there are",
    .operands = "DATA...",
    .n_operands = 1,
    .more_operands = true,
    .description =
        "Tests k components against k + 1 by the bootstrap likelihood-ratio test, from k = 1\n"
        "until one is not rejected, and prints each test. DATA is as for fit.\n",
    .examples = "  bellmix lrt faithful.csv --covariance tied\n"
                "  bellmix lrt acidity.csv --replicates 999 --alpha 0.01\n",
    .run = run,
};
