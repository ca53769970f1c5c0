#include <string.h>

#include "commands/commands.h"
#include "output/file.h"
#include "output/model.h"

typedef struct {
    const char *output;
    int format;
    bool force;
} convert_settings;

static const option_spec options[] = {
    {"to", MODEL_FORMATS, 0, OPTION_CHOICE, offsetof(convert_settings, format),
     "the format to write (default: by the name of FILE)"},
    {"output", "FILE", 'o', OPTION_TEXT, offsetof(convert_settings, output),
     "another way to give FILE"},
    FORCE_OPTION(convert_settings),
    {0},
};

static bool run(const command *self, int argc, char **argv)
{
    convert_settings settings = {0};
    const option_group groups[] = {{"Options", options, &settings}, {0}};
    char **paths = parse_arguments(self, groups, argc, argv);
    if (!paths[1] == !settings.output || (paths[1] && paths[2]))
        usage_error(self, "convert needs one MODEL to read and one FILE to write");

    const char *output = paths[1] ? paths[1] : settings.output;
    if (strcmp(output, "-") == 0)
        usage_error(self, "convert writes a file; 'bellmix show --json' prints a model");

    if (!check_plan(&(file_plan){.model = output, .force = settings.force, .source = paths[0]}))
        return false;
    const bmx_model *model = load_model(paths[0]);
    return model && save_model(model, output, settings.format);
}

const command convert_command = {
    .name = "convert",
    .summary = "write a model in another format",
    .operands = "MODEL FILE",
    .n_operands = 1,
    .more_operands = true,
    .description =
        "Reads a bellmix, JSON, Kaldi or Yael model, and writes it to FILE. Without --to, the end\n"
        "of the name decides: .json; .dubm, .ubm, .mdl or .kaldi for Kaldi; .txt for Kaldi's\n"
        "text; .gmm or .yael for Yael; and bellmix's own for any other. Kaldi's and Yael's files\n"
        "have no place for column names.\n",
    .examples = "  bellmix convert final.dubm final.bmx\n"
                "  bellmix convert sift.bmx vocabulary --to yael\n",
    .run = run,
};
