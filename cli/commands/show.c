#include "commands/commands.h"
#include "output/model.h"
#include "support/message.h"

static bool run(const command *self, int argc, char **argv)
{
    static const option_spec options[] = {
        {"json", NULL, 0, OPTION_FLAG, 0, "print every parameter, as one JSON object"},
        {0},
    };
    bool json = false;
    const option_group groups[] = {{"Options", options, &json}, {0}};
    const char *path = parse_arguments(self, groups, argc, argv)[0];

    const bmx_model *model = load_checked(path, NULL, NULL);
    if (!model)
        return false;
    const bmx_parameters parameters = parameters_of(model);
    if (json)
        print_model_json(model, NULL);
    else
        print_model(model, NULL);
    if (!json && !prints_summary())
        note("%zu component%s with %s covariance", parameters.n_components,
             plural(parameters.n_components), covariance_name(bmx_model_form(model)));
    return true;
}

const command show_command = {
    .name = "show",
    .summary = "print a model's parameters",
    .operands = "MODEL",
    .n_operands = 1,
    .description = "Prints each component's weight, means and standard deviations.\n",
    .examples = "  bellmix show faithful.bmx\n"
                "  bellmix show faithful.bmx --json\n",
    .run = run,
};
