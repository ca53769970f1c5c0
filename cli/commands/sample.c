#include "commands/commands.h"
#include "output/csv.h"
#include "output/model.h"
#include "support/memory.h"
#include "support/message.h"
#include "support/progress.h"
#include "system/interrupt.h"

enum { BLOCK_VALUES = 1 << 16 };

typedef struct {
    size_t n_rows;
    size_t seed;
    bool labels;
} sample_settings;

static void print_header(const bmx_parameters *model, bool labels)
{
    char **names = column_names_of(model);
    for (size_t c = 0; c < model->n_columns; c++)
        put_text(names[c]);
    if (labels)
        put_text("component");
    end_row();
    free_texts(names, model->n_columns);
}

static bool print_sample(const bmx_model *model, const sample_settings *settings)
{
    const bmx_parameters parameters = parameters_of(model);
    const size_t d = parameters.n_columns, block = BLOCK_VALUES / d + 1;
    OWNED double *rows = allocate(block * d, sizeof *rows);
    OWNED int64_t *labels = allocate(block, sizeof *labels);
    print_header(&parameters, settings->labels);

    bool ok = true;
    for (size_t done = 0, n; ok && done < settings->n_rows; done += n) {
        n = settings->n_rows - done < block ? settings->n_rows - done : block;
        progress_show((double)done / (double)settings->n_rows, "%zu rows", done);
        ok = succeeded(bmx_sample(model, settings->seed, done, n, rows, labels), NULL);
        for (size_t i = 0; ok && i < n; i++) {
            for (size_t c = 0; c < d; c++)
                put_double(rows[i * d + c]);
            if (settings->labels)
                put_label(labels[i]);
            end_row();
        }
        ok = ok && flush_output() && !interrupted();
    }
    return ok;
}

static bool run(const command *self, int argc, char **argv)
{
    static const option_spec options[] = {
        {"rows", "N", 'n', OPTION_WHOLE, offsetof(sample_settings, n_rows),
         "how many rows to draw (default: 10)"},
        {"seed", "N", 0, OPTION_WHOLE, offsetof(sample_settings, seed),
         "the same seed gives the same rows (default: 0)"},
        {"labels", NULL, 0, OPTION_FLAG, offsetof(sample_settings, labels),
         "add the component that each row came from, or -1 for noise"},
        {0},
    };
    sample_settings settings = {.n_rows = 10};
    const option_group groups[] = {{"Options", options, &settings}, {0}};
    const char *path = parse_arguments(self, groups, argc, argv)[0];

    const bmx_model *model = load_checked(path, NULL, NULL);
    return model && print_sample(model, &settings);
}

const command sample_command = {
    .name = "sample",
    .summary = "draw rows from a model",
    .operands = "MODEL",
    .n_operands = 1,
    .description = "Prints independent draws from the model, as CSV.\n",
    .examples = "  bellmix sample faithful.bmx -n 1000 --seed 7 > drawn.csv\n",
    .run = run,
};
