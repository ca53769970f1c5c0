#include "commands/commands.h"
#include "commands/per_row.h"

static bool run(int argc, char **argv)
{
    return run_per_row(&predict_command, PER_ROW_COMPONENT, argc, argv);
}

const command predict_command = {
    .name = "predict",
    .summary = "print each row's likeliest component",
    .operands = "MODEL DATA...",
    .n_operands = 2,
    .more_operands = true,
    .description =
        "Prints the likeliest component, counted from 0, for each row of DATA, in order,\n"
        "as CSV. The model's columns are found by name. DATA may be - for standard input.\n",
    .examples = "  bellmix predict faithful.bmx faithful.csv --proba\n"
                "  bellmix predict penguins.bmx penguins.csv --keep species,island\n",
    .run = run,
};
