#include "bellmix/adapt.h"
#include "commands/commands.h"
#include "output/file.h"
#include "output/model.h"
#include "rows/dataset.h"
#include "support/message.h"
#include "system/interrupt.h"

typedef struct {
    unsigned update; /* 0 until given */
    const char *output;
    int format;
    bool json, force;
    bmx_adapt_options adapt;
    input_settings input;
    bmx_compute compute;
} adapt_settings;

static const option_spec options[] = {
    {"update", "weights,means,covariances", 0, OPTION_CHOICES, offsetof(adapt_settings, update),
     "the parameters that move (default: weights,means)"},
    {"tau-weights", "X", 0, OPTION_REAL, offsetof(adapt_settings, adapt.tau_weights),
     "MODEL's weights count for X rows in all (default: 10)"},
    {"tau-means", "X", 0, OPTION_REAL, offsetof(adapt_settings, adapt.tau_means),
     "each of its means counts for X rows (default: 10)"},
    {"tau-covariances", "X", 0, OPTION_REAL, offsetof(adapt_settings, adapt.tau_covariances),
     "and each of its covariances (default: 50)"},
    {"weights", "COLUMN", 0, OPTION_TEXT, offsetof(adapt_settings, input.weights),
     "count each row as many times as this column says"},
    {"output", "FILE", 'o', OPTION_TEXT, offsetof(adapt_settings, output),
     "save the adapted model in this file"},
    FORCE_OPTION(adapt_settings),
    {"to", MODEL_FORMATS, 0, OPTION_CHOICE, offsetof(adapt_settings, format),
     "its format (default: by its name, as for convert)"},
    {"json", NULL, 0, OPTION_FLAG, offsetof(adapt_settings, json),
     "print the adapted model as one JSON object"},
    {0},
};

static bool report_and_save(const bmx_model *adapted, size_t n_rows, const adapt_settings *settings)
{
    const bmx_parameters parameters = parameters_of(adapted);
    const bool ok = !interrupted() && save_model(adapted, settings->output, settings->format);
    if (settings->json)
        print_model_json(adapted, NULL);
    else if (!settings->output)
        print_model(adapted, NULL);
    if (ok)
        note("adapted %zu component%s to %zu row%s", parameters.n_components,
             plural(parameters.n_components), n_rows, plural(n_rows));
    return ok;
}

static bool adapt(const bmx_model *model, char **paths, const adapt_settings *settings)
{
    dataset data = {0};
    bmx_model *adapted = NULL;
    const bool ok =
        dataset_load_for(&data, paths, &settings->input, model, &settings->compute) &&
        succeeded(bmx_adapt(model, &data.rows, &settings->adapt, &settings->compute, &adapted),
                  NULL) &&
        report_and_save(adapted, data.rows.n_rows, settings);
    bmx_model_free(adapted);
    dataset_free(&data);
    return ok;
}

static bool run(const command *self, int argc, char **argv)
{
    adapt_settings settings = {0};
    bmx_adapt_options_init(&settings.adapt, sizeof settings.adapt);
    const double usual_tau = settings.adapt.tau_covariances;
    const option_group own = {"Adapting", options, &settings};
    char **paths = parse_with_data(self, own, &settings.input, &settings.compute, argc, argv);
    if (settings.update)
        settings.adapt.update = settings.update;
    if (settings.adapt.tau_covariances != usual_tau && !(settings.update & BMX_ADAPT_COVARIANCES))
        note("--tau-covariances does nothing unless --update has covariances");
    if (settings.format != BMX_MODEL_AUTO && !settings.output)
        usage_error(self, "--to needs -o");
    if (!check_plan(&(file_plan){paths[0], paths + 1, &settings.input, settings.force,
                                 .model = settings.output}))
        return false;

    const bmx_model *model = load_model(paths[0]);
    return model && adapt(model, paths + 1, &settings);
}

const command adapt_command = {
    .name = "adapt",
    .summary = "move a background model towards some rows",
    .operands = "MODEL DATA...",
    .n_operands = 2,
    .more_operands = true,
    .description =
        "Adapts MODEL to the rows of DATA by one MAP step, with Kaldi's formulas and defaults,\n"
        "and saves or prints the result.\n",
    .examples = "  bellmix adapt final.dubm speaker.scp -o speaker.dubm\n"
                "  bellmix adapt ubm.bmx speaker.npy --update means --tau-means 16 --json\n",
    .run = run,
};
