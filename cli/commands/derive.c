/* marginal and condition: each makes a model of some of another's columns. */
#include "bellmix/inference.h"
#include "bellmix/model_file.h"
#include "commands/commands.h"
#include "input/model_columns.h"
#include "input/table/names.h"
#include "output/file.h"
#include "output/model.h"
#include "support/memory.h"
#include "support/message.h"

typedef struct {
    const char *columns, *output;
    bool json, force;
} derive_settings;

/* A copy whose columns have names, so that those left keep their stand-ins. */
static bool copy_named(const bmx_model *model, const char *path, bmx_model **copy)
{
    bmx_parameters parameters = parameters_of(model);
    char **names = allocate(parameters.n_columns, sizeof *names);
    for (size_t c = 0; c < parameters.n_columns; c++)
        names[c] = stored_stand_in(c);
    parameters.column_names = (const char *const *)names;
    const bool ok = succeeded(bmx_model_create(&parameters, copy), path);
    free_texts(names, parameters.n_columns);
    return ok;
}

static bool derive(const command *self, const char *path, const char *listed, bmx_model **derived)
{
    const bmx_model *model = load_model(path);
    bmx_model *named = NULL;
    if (!model || (!parameters_of(model).column_names && !copy_named(model, path, &named)))
        return false;
    model = named ? named : model;
    const bmx_parameters whole = parameters_of(model);
    OWNED double *values = allocate(whole.n_columns, sizeof *values);
    column_set set = {0};
    const bool ok =
        self == &marginal_command
            ? list_model_columns(&whole, path, "--columns", listed, &set) &&
                  succeeded(bmx_marginal(model, set.indices, set.count, derived), NULL)
            : list_model_values(&whole, path, "--given", listed, false, &set, values) &&
                  succeeded(bmx_condition(model, set.indices, values, set.count, derived), NULL);
    free(set.indices);
    bmx_model_free(named);
    return ok;
}

static const option_spec choosers[] = {
    {"columns", "A,B", 0, OPTION_LIST, offsetof(derive_settings, columns),
     "the columns to keep: names, numbers from 1, or 2..5"},
    {"given", "A=X,B=Y", 0, OPTION_LIST, offsetof(derive_settings, columns),
     "the columns that are known, and their values"},
};

static bool run(const command *self, int argc, char **argv)
{
    const option_spec chooser = choosers[self == &condition_command];
    const option_spec options[] = {
        chooser,
        {"output", "MODEL", 'o', OPTION_TEXT, offsetof(derive_settings, output),
         "save the new model as .bmx, or as convert would"},
        FORCE_OPTION(derive_settings),
        {"json", NULL, 0, OPTION_FLAG, offsetof(derive_settings, json),
         "print every parameter, as one JSON object"},
        {0},
    };
    derive_settings settings = {0};
    const option_group groups[] = {{"Options", options, &settings}, {0}};
    const char *path = parse_arguments(self, groups, argc, argv)[0];
    if (!settings.columns)
        usage_error(self, "give --%s %s", chooser.name, chooser.value);

    bmx_model *derived = NULL;
    if (!check_plan(
            &(file_plan){.model = settings.output, .force = settings.force, .source = path}) ||
        !derive(self, path, settings.columns, &derived))
        return false;
    const bool ok = save_model(derived, settings.output, BMX_MODEL_AUTO);
    if (settings.json)
        print_model_json(derived, NULL);
    else
        print_model(derived, NULL);
    bmx_model_free(derived);
    return ok;
}

const command marginal_command = {
    .name = "marginal",
    .summary = "make the model of some columns alone",
    .operands = "MODEL --columns A,B",
    .n_operands = 1,
    .description = "Prints the mixture that the listed columns follow, whatever the others are.\n"
                   "Saved with -o, it can be scored, sampled and plotted like any model.\n",
    .examples = "  bellmix marginal faithful.bmx --columns waiting -o waiting.bmx\n",
    .run = run,
};

const command condition_command = {
    .name = "condition",
    .summary = "make the model of the other columns, given some",
    .operands = "MODEL --given A=X,B=Y",
    .n_operands = 1,
    .description = "Prints the mixture that the other columns follow when some have known values.\n"
                   "Saved with -o, it can be scored, sampled and plotted like any model.\n",
    .examples = "  bellmix condition faithful.bmx --given eruptions=3.1 -o next.bmx\n"
                "  bellmix sample next.bmx -n 5\n",
    .run = run,
};
