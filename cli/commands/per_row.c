/* score and predict: both stream files, and print a line for each of their rows. */
#include <math.h>

#include "bellmix/evaluate.h"
#include "bellmix/inference.h"
#include "commands/commands.h"
#include "input/table/names.h"
#include "output/csv.h"
#include "output/model.h"
#include "rows/block.h"
#include "support/budget.h"
#include "support/memory.h"
#include "support/message.h"
#include "system/background.h"
#include "system/terminal.h"

/* Caps a block's rows times its results a row: outright, and by --memory. */
enum { BLOCK_RESULTS = 1 << 22, MEMORY_PER_RESULT = 64 };

typedef struct {
    input_settings input;
    bmx_compute compute;
    bool log_density; /* print that, and not the likeliest component */
    bool responsibilities, uncertainty, denoises;
} per_row_settings;

static const option_spec options[] = {
    {"proba", NULL, 0, OPTION_FLAG, offsetof(per_row_settings, responsibilities),
     "add each component's probability, as p0, p1, ..."},
    {"uncertainty", NULL, 0, OPTION_FLAG, offsetof(per_row_settings, uncertainty),
     "add the probability that it is another component"},
    {"denoise", NULL, 0, OPTION_FLAG, offsetof(per_row_settings, denoises),
     "add the true values' means and deviations, given --errors"},
    ERROR_OPTIONS(per_row_settings),
    {"keep", "COLUMNS", 0, OPTION_LIST, offsetof(per_row_settings, input.keep),
     "copy these columns of DATA in front of the results"},
    {0},
};

/* Scores and prints one block, on a thread of its own, while the next is being read. */
typedef struct {
    const per_row_settings *settings;
    const bmx_model *model;
    size_t n_probabilities; /* found for each row; they may not all be printed */
    bool has_noise;         /* whose probability is what those leave */
    size_t max_rows;
    bmx_outputs results;
    size_t n_denoised;       /* columns */
    void *means, *variances; /* [max_rows][n_denoised] */
    input_block block;
    char **kept_names; /* the first file's; null until that is open */
    char **used_names; /* likewise, if it has a header */
    size_t n_kept, n_used;
    background thread;
    bool in_turn; /* without that thread */
    bool has_header, ok;
} scorer;

static void print_header(const scorer *s)
{
    for (size_t c = 0; c < s->n_kept; c++)
        put_text(s->kept_names[c]);
    put_text(s->settings->log_density ? "log_density" : "component");
    if (s->settings->uncertainty)
        put_text("uncertainty");
    for (size_t j = 0; s->settings->responsibilities && j < s->n_probabilities; j++)
        put_formatted("p%zu", j);
    if (s->settings->responsibilities && s->has_noise)
        put_text("p_noise");
    const bmx_parameters parameters = parameters_of(s->model);
    char **names = column_names_of(&parameters);
    for (size_t c = 0, d = s->n_denoised; c < 2 * d; c++)
        put_formatted(c < d ? "mean_%s" : "sd_%s", names[c < d ? c : c - d]);
    free_texts(names, parameters.n_columns);
    end_row();
}

/* The sum of a row's probabilities, but for one component's, or for the noise's if that is -1. */
static double sum_except(const scorer *s, size_t row, int64_t label)
{
    const size_t k = s->n_probabilities;
    const bmx_dtype dtype = s->block.rows.dtype == BMX_FLOAT64 ? BMX_FLOAT64 : BMX_FLOAT32;
    double sum = 0;
    for (size_t j = 0; j < k; j++)
        sum +=
            (int64_t)j == label ? 0 : element_at(s->results.responsibilities, dtype, row * k + j);
    return sum;
}

static double noise_probability(const scorer *s, size_t row)
{
    return s->has_noise ? fmax(1 - sum_except(s, row, -1), 0) : 0;
}

/* The others' probabilities are summed, since 1 less the largest would lose small ones. */
static void put_uncertainty(const scorer *s, size_t row)
{
    const int64_t label = s->results.labels[row];
    put_double(sum_except(s, row, label) + (label < 0 ? 0 : noise_probability(s, row)));
}

static void print_block(const scorer *s)
{
    const input_block *block = &s->block;
    const bmx_outputs *results = &s->results;
    const size_t n_printed = s->settings->responsibilities ? s->n_probabilities : 0;
    const bool shows_noise = n_printed && s->has_noise;
    const bmx_dtype dtype = block->rows.dtype;
    for (size_t i = 0, scored = 0; i < block->n_rows; i++) {
        for (size_t c = 0; c < block->n_kept; c++) {
            const size_t *start = block->kept_starts + i * block->n_kept + c;
            put_bytes(block->kept_text + start[0], start[1] - start[0]);
        }
        if (block->complete[i]) {
            if (results->log_density)
                put_result(results->log_density, dtype, scored);
            else
                put_label(results->labels[scored]);
            if (s->settings->uncertainty)
                put_uncertainty(s, scored);
            for (size_t j = 0; j < n_printed; j++)
                put_result(results->responsibilities, dtype, scored * n_printed + j);
            if (shows_noise)
                put_double(noise_probability(s, scored));
            for (size_t c = 0; c < s->n_denoised; c++)
                put_result(s->means, dtype, scored * s->n_denoised + c);
            for (size_t c = 0; c < s->n_denoised; c++)
                put_double(sqrt(element_at(s->variances, dtype, scored * s->n_denoised + c)));
            scored++;
        } else {
            for (size_t j = 0;
                 j <= n_printed + shows_noise + s->settings->uncertainty + 2 * s->n_denoised; j++)
                put_missing();
        }
        end_row();
    }
}

static void score_block(void *context)
{
    scorer *s = context;
    s->ok =
        succeeded(bmx_evaluate(s->model, &s->block.rows, &s->settings->compute, &s->results), NULL);
    if (s->ok && s->n_denoised)
        s->ok = succeeded(
            bmx_impute(s->model, &s->block.rows, &s->settings->compute, s->means, s->variances),
            NULL);
    if (s->ok && !s->has_header)
        print_header(s);
    if (s->ok)
        print_block(s);
    s->has_header = true;
    s->ok = s->ok && flush_output();
}

static void begin(scorer *s, const input *in)
{
    const table *source = in->table;
    const size_t affordable = in->memory / MEMORY_PER_RESULT;
    const size_t n_results = affordable < BLOCK_RESULTS ? affordable : BLOCK_RESULTS;
    s->max_rows =
        input_block_rows(in, n_results / (s->n_probabilities + 2 * s->n_denoised + 1) + 1);
    s->results = (bmx_outputs){.size = sizeof s->results, .check_late = true};
    if (s->settings->log_density)
        s->results.log_density = allocate(s->max_rows, sizeof(double));
    else
        s->results.labels = allocate(s->max_rows, sizeof(int64_t));
    if (s->n_probabilities)
        s->results.responsibilities = allocate(s->max_rows * s->n_probabilities, sizeof(double));
    s->means = allocate(s->max_rows * s->n_denoised + 1, sizeof(double));
    s->variances = allocate(s->max_rows * s->n_denoised + 1, sizeof(double));
    s->n_kept = source->kept.count;
    s->kept_names = copy_names(source, &source->kept, s->n_kept, false);
    s->n_used = source->has_header ? source->used.count : 0;
    s->used_names = s->n_used ? copy_names(source, &source->used, s->n_used, false) : NULL;
}

static bool match_first_file(const scorer *s, const table *source)
{
    if (source->kept.count != s->n_kept)
        return fail("%s: either all the files must have keys, or none", source->name);
    if (s->used_names) {
        note_other_names(source, &source->used, s->used_names, s->n_used);
        note_other_names(source, &source->kept, s->kept_names, s->n_kept);
    }
    return true;
}

static bool score_file(scorer *s, const char *path)
{
    const bmx_parameters parameters = parameters_of(s->model);
    input in = {0};
    input_settings settings = s->settings->input;
    settings.first_has_header = s->kept_names ? &(bool){s->used_names != NULL} : NULL;
    bool ok = input_open(&in, path, &settings, &parameters);
    if (ok && !s->kept_names)
        begin(s, &in);
    else if (ok)
        ok = match_first_file(s, in.table);
    for (bool more = ok; more; more = ok && in.table->n_rows > 0) {
        ok = input_next(&in, s->max_rows);
        background_wait(&s->thread);
        ok = ok && s->ok;
        if (ok)
            input_copy_block(&in, &s->block);
        if (ok && s->in_turn)
            score_block(s);
        else if (ok)
            background_run(&s->thread, score_block, s);
    }
    background_wait(&s->thread);
    if (ok && s->ok)
        note_missing(&in);
    input_close(&in);
    return ok && s->ok;
}

static bool run(const command *self, int argc, char **argv)
{
    per_row_settings settings = {
        .log_density = self == &score_command, .input.keep_keys = true, .input.per_row = true};
    /* score has none of the first three. */
    const option_group own = {"Output", settings.log_density ? options + 3 : options, &settings};
    char **paths = parse_with_data(self, own, &settings.input, &settings.compute, argc, argv);
    if (settings.denoises && !settings.input.errors && !settings.input.error_covariances)
        usage_error(self, "--denoise needs --errors or --error-covariances");

    const bmx_model *model = load_checked(paths[0], paths + 1, &settings.input);
    if (!model)
        return false;
    settings.input.memory = memory_allowed(settings.input.memory, &settings.compute);
    scorer s = {.settings = &settings, .model = model, .ok = true};
    /* On a terminal, the reader's progress bar would break into the lines. */
    s.in_turn = settings.compute.n_threads == 1 || output_is_terminal();
    s.n_probabilities =
        settings.responsibilities || settings.uncertainty ? parameters_of(model).n_components : 0;
    s.n_denoised = settings.denoises ? parameters_of(model).n_columns : 0;
    s.has_noise = parameters_of(model).noise_box != NULL;
    bool ok = true;
    for (char **path = paths + 1; ok && *path; path++)
        ok = score_file(&s, *path);
    background_close(&s.thread);
    input_block_free(&s.block);
    free_texts(s.kept_names, s.n_kept);
    free_texts(s.used_names, s.n_used);
    free(s.results.log_density);
    free(s.results.labels);
    free(s.means);
    free(s.variances);
    free(s.results.responsibilities);
    return ok;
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

const command predict_command = {
    .name = "predict",
    .summary = "print each row's likeliest component",
    .operands = "MODEL DATA...",
    .n_operands = 2,
    .more_operands = true,
    .description =
        "Prints the likeliest component, counted from 0, for each row of DATA, in order,\n"
        "as CSV. Noise is -1. The model's columns are found by name. DATA may be - for\n"
        "standard input.\n",
    .examples = "  bellmix predict faithful.bmx faithful.csv --proba\n"
                "  bellmix predict penguins.bmx penguins.csv --keep species,island\n",
    .run = run,
};
