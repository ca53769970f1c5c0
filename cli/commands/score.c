#include "commands/commands.h"
#include "commands/per_row.h"

static bool run(int argc, char **argv)
{
    return run_per_row(&score_command, PER_ROW_LOG_DENSITY, argc, argv);
}

const command score_command = {
    .name = "score",
    .summary = "print each row's log density",
    .operands = "MODEL DATA...",
    .n_operands = 2,
    .more_operands = true,
    .description = "Prints the log density of each row of DATA, in order, as CSV. The model's\n"
                   "columns are found by name. DATA may be - for standard input.\n",
    .examples = "  bellmix score faithful.bmx faithful.csv > scores.csv\n"
                "  bellmix score quakes.bmx this-week.csv.gz --keep place\n",
    .run = run,
};
