#include "bellmix/inference.h"
#include "commands/commands.h"
#include "input/input.h"
#include "input/model_columns.h"
#include "output/csv.h"
#include "output/model.h"
#include "support/memory.h"
#include "support/message.h"

/* Caps a block's rows times its results a row. */
enum { BLOCK_RESULTS = 1 << 21 };

typedef struct {
    input_settings input;
    bmx_compute compute;
    const char *targets;
} regress_settings;

typedef struct {
    const bmx_model *model;
    char **names; /* [d] */
    column_set targets;
    const char **given_names; /* of the other columns */
    size_t d, n_given;
    input in;
    void *means, *variances;
} regression;

static bool split_columns(regression *r, const char *path, const char *targets)
{
    const bmx_parameters whole = parameters_of(r->model);
    r->d = whole.n_columns;
    r->names = column_names_of(&whole);
    r->given_names = allocate(r->d, sizeof *r->given_names);
    const bool ok = list_model_columns(&whole, path, "--target", targets, &r->targets);
    OWNED bool *is_target = allocate(r->d, sizeof *is_target);
    for (size_t i = 0; i < r->targets.count; i++)
        is_target[r->targets.indices[i]] = true;
    for (size_t c = 0; c < r->d; c++)
        if (!is_target[c])
            r->given_names[r->n_given++] = whole.column_names ? whole.column_names[c] : NULL;
    return ok && (r->n_given > 0 || fail("--target names every column, so none is left to give"));
}

static void print_header(const regression *r)
{
    const table *source = r->in.table;
    for (size_t c = 0; c < source->kept.count; c++)
        put_text(source->names[source->kept.indices[c]]);
    for (size_t c = 0, n = r->targets.count; c < 2 * n; c++)
        put_formatted(c < n ? "mean_%s" : "variance_%s",
                      r->names[r->targets.indices[c < n ? c : c - n]]);
    end_row();
}

static void print_block(const regression *r)
{
    const input *in = &r->in;
    for (size_t i = 0, at = 0; i < in->table->n_rows; i++) {
        for (size_t c = 0; c < in->table->kept.count; c++) {
            const text_span cell = table_kept_cell(in->table, i * in->table->kept.count + c);
            put_bytes(cell.text, cell.size);
        }
        for (size_t c = 0, n = r->targets.count; c < 2 * n; c++) {
            if (in->complete[i])
                put_result(c < n ? r->means : r->variances, in->rows.dtype,
                           at + (c < n ? c : c - n));
            else
                put_missing();
        }
        at += in->complete[i] ? r->targets.count : 0;
        end_row();
    }
}

static bool print_blocks(regression *r, const bmx_compute *compute)
{
    input *in = &r->in;
    const size_t max_rows = input_block_rows(in, BLOCK_RESULTS / r->targets.count);
    r->means = allocate(max_rows * r->targets.count, sizeof(double));
    r->variances = allocate(max_rows * r->targets.count, sizeof(double));
    for (bool first = true; first || in->table->n_rows > 0; first = false) {
        if (!input_next(in, max_rows) ||
            !succeeded(bmx_regress(r->model, r->targets.indices, r->targets.count, &in->rows,
                                   compute, r->means, r->variances),
                       NULL))
            return false;
        if (first)
            print_header(r);
        print_block(r);
        if (!flush_output())
            return false;
    }
    note_missing(in);
    return true;
}

static bool run(const command *self, int argc, char **argv)
{
    static const option_spec options[] = {
        {"target", "A,B", 0, OPTION_LIST, offsetof(regress_settings, targets),
         "the model's columns to predict; DATA need not have them"},
        {"keep", "COLUMNS", 0, OPTION_LIST, offsetof(regress_settings, input.keep),
         "copy these columns of DATA in front of the results"},
        {0},
    };
    regress_settings settings = {.input.keep_keys = true, .input.per_row = true};
    const option_group own = {"Output", options, &settings};
    char **paths = parse_with_data(self, own, &settings.input, &settings.compute, argc, argv);
    if (!settings.targets)
        usage_error(self, "give the columns to predict with --target");

    const bmx_model *model = load_checked(paths[0], paths + 1, &settings.input);
    if (!model)
        return false;
    regression r = {.model = model};
    bool ok = split_columns(&r, paths[0], settings.targets);
    const bmx_parameters given = {.n_columns = r.n_given,
                                  .column_names =
                                      parameters_of(model).column_names ? r.given_names : NULL};
    ok = ok && input_open(&r.in, paths[1], &settings.input, &given) &&
         print_blocks(&r, &settings.compute);
    input_close(&r.in);
    free_texts(r.names, r.d);
    free(r.targets.indices);
    free(r.given_names);
    free(r.means);
    free(r.variances);
    return ok;
}

const command regress_command = {
    .name = "regress",
    .summary = "predict some columns from the others",
    .operands = "MODEL DATA --target A,B",
    .n_operands = 2,
    .description =
        "Prints the mean and variance of each target column, given the model's other columns,\n"
        "for each row of DATA, in order, as CSV. DATA may be - for standard input.\n",
    .examples = "  bellmix regress faithful.bmx faithful.csv --target waiting --keep eruptions\n",
    .run = run,
};
