#include "commands/commands.h"

#include "bellmix/model_file.h"
#include "input/table/table.h"
#include "output/plan.h"
#include "support/compute.h"
#include "support/message.h"

char **parse_with_data(const command *self, option_group own, input_settings *input,
                       bmx_compute *compute, int argc, char **argv)
{
    const option_group groups[] = {own, input_options(input), compute_options(compute), {0}};
    return parse_arguments(self, groups, argc, argv);
}

const bmx_model *load_model(const char *path)
{
    static bmx_model *model;
    bmx_model_free(model);
    model = NULL;
    const bmx_status status = bmx_model_load(path, &model);
    if (status == BMX_ERR_FORMAT && is_named_as_data(path))
        print_message("error",
                      "%s looks like data, not a model; 'bellmix fit DATA -k K -o MODEL' makes one",
                      path);
    else
        succeeded(status, NULL);
    return model;
}

const bmx_model *load_checked(const char *path, char **data, const input_settings *input)
{
    return check_plan(&(file_plan){.source = path, .data = data, .input = input}) ? load_model(path)
                                                                                  : NULL;
}
