#include "commands/per_row.h"

#include "bellmix/evaluate.h"
#include "bellmix/model_file.h"
#include "input/input.h"
#include "output/csv.h"
#include "output/model.h"
#include "support/compute.h"
#include "support/memory.h"
#include "support/message.h"

/* Caps a block's rows times its results a row. */
enum { BLOCK_RESULTS = 1 << 22 };

typedef struct {
    input_settings input;
    bmx_compute compute;
    bool log_density; /* print that, and not the likeliest component */
    bool responsibilities;
} per_row_settings;

static const option_spec options[] = {
    {"proba", NULL, 0, OPTION_FLAG, offsetof(per_row_settings, responsibilities),
     "add each component's probability, as p0, p1, ..."},
    {"keep", "COLUMNS", 0, OPTION_TEXT, offsetof(per_row_settings, input.keep),
     "copy these columns of DATA in front of the results"},
    {0},
};

static void print_header(const input *in, const per_row_settings *settings, size_t n_probabilities)
{
    for (size_t c = 0; c < in->table->kept.count; c++)
        put_text(in->table->names[in->table->kept.indices[c]]);
    put_text(settings->log_density ? "log_density" : "component");
    for (size_t j = 0; j < n_probabilities; j++) {
        char name[24];
        snprintf(name, sizeof name, "p%zu", j);
        put_text(name);
    }
    end_row();
}

static void put_result(const void *results, bmx_dtype dtype, size_t index)
{
    if (dtype == BMX_FLOAT64)
        put_double(((const double *)results)[index]);
    else
        put_float(((const float *)results)[index]);
}

static void print_block(const input *in, const bmx_outputs *results, size_t n_probabilities)
{
    for (size_t i = 0, scored = 0; i < in->table->n_rows; i++) {
        for (size_t c = 0; c < in->table->kept.count; c++) {
            const text_span cell = table_kept_cell(in->table, i, c);
            put_bytes(cell.text, cell.size);
        }
        if (in->complete[i]) {
            if (results->log_density)
                put_result(results->log_density, in->rows.dtype, scored);
            else
                put_count((size_t)results->labels[scored]);
            for (size_t j = 0; j < n_probabilities; j++)
                put_result(results->responsibilities, in->rows.dtype, scored * n_probabilities + j);
            scored++;
        } else {
            for (size_t j = 0; j <= n_probabilities; j++)
                put_missing();
        }
        end_row();
    }
}

static bool print_blocks(input *in, const bmx_model *model, const per_row_settings *settings)
{
    const size_t n_probabilities =
        settings->responsibilities ? parameters_of(model).n_components : 0;
    const size_t max_rows = input_block_rows(in, BLOCK_RESULTS / (n_probabilities + 1));
    const bmx_outputs results = {
        .size = sizeof results,
        .log_density = settings->log_density ? allocate(max_rows, sizeof(double)) : NULL,
        .labels = settings->log_density ? NULL : allocate(max_rows, sizeof(int64_t)),
        .responsibilities =
            n_probabilities ? allocate(max_rows * n_probabilities, sizeof(double)) : NULL,
    };
    bool ok = true;
    for (bool first = true; ok && (first || in->table->n_rows > 0); first = false) {
        ok = input_next(in, max_rows) &&
             succeeded(bmx_evaluate(model, &in->rows, &settings->compute, &results), NULL);
        if (ok && first)
            print_header(in, settings, n_probabilities);
        if (ok)
            print_block(in, &results, n_probabilities);
        ok = ok && flush_output();
    }
    free(results.log_density);
    free(results.labels);
    free(results.responsibilities);
    return ok;
}

bool run_per_row(const command *self, per_row_result result, int argc, char **argv)
{
    per_row_settings settings = {.log_density = result == PER_ROW_LOG_DENSITY};
    const option_group groups[] = {
        {"Output", settings.log_density ? options + 1 : options, &settings}, /* --proba is first */
        input_options(&settings.input),
        compute_options(&settings.compute),
        {0},
    };
    char **paths = parse_arguments(self, groups, argc, argv);

    bmx_model *model = NULL;
    if (!succeeded(bmx_model_load(paths[0], &model), NULL))
        return false;
    const bmx_parameters parameters = parameters_of(model);
    input in = {0};
    const bool ok = input_open(&in, paths[1], &settings.input, &parameters) &&
                    print_blocks(&in, model, &settings);
    if (ok && in.n_incomplete > 0)
        note("%s: NaN stands for the result of %zu row%s with missing values", in.table->name,
             in.n_incomplete, plural(in.n_incomplete));
    input_close(&in);
    bmx_model_free(model);
    return ok;
}
