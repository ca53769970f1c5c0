#include <stdio.h>

#include "bellmix/fisher.h"
#include "commands/commands.h"
#include "output/csv.h"
#include "output/kaldi.h"
#include "output/model.h"
#include "rows/sets.h"
#include "support/budget.h"
#include "support/compute.h"
#include "support/memory.h"
#include "support/message.h"

enum { TO_CSV, TO_FVECS, TO_ARK };

typedef struct {
    bool improved;
    int form, drops_rows;
    bmx_fisher_options options;
    input_settings input;
    bmx_compute compute;

    const bmx_model *model;
    size_t length;
    bool has_header;
} encoder;

static const option_spec vector_options[] = {
    {"convention", "vlfeat|yael|skimage", 0, OPTION_CHOICE, offsetof(encoder, options.convention),
     "whose order, signs and scaling (default: vlfeat)"},
    {"improved", NULL, 0, OPTION_FLAG, offsetof(encoder, improved), "both of the next two"},
    {"signed-power", NULL, 0, OPTION_FLAG, offsetof(encoder, options.signed_power),
     "take each value v to sign(v) |v|^alpha"},
    {"normalize", NULL, 0, OPTION_FLAG, offsetof(encoder, options.normalize),
     "scale each vector to length 1"},
    {"alpha", "X", 0, OPTION_REAL, offsetof(encoder, options.alpha), "that power (default: 0.5)"},
    {"hard", NULL, 0, OPTION_FLAG, offsetof(encoder, options.hard),
     "give each row whole to its likeliest component"},
    {"parts", "weights,means,variances,pooled", 0, OPTION_CHOICES, offsetof(encoder, options.parts),
     "the terms to give (default: the convention's usual)"},
    {"raw", NULL, 0, OPTION_FLAG, offsetof(encoder, options.raw),
     "for yael: do not divide by the Fisher information"},
    {0},
};

static const option_spec output_options[] = {
    {"by", "COLUMN", 0, OPTION_TEXT, offsetof(encoder, input.keep),
     "start a set wherever this column's value changes"},
    {"missing", "error|drop", 0, OPTION_CHOICE, offsetof(encoder, drops_rows),
     "for rows with missing values (default: error)"},
    {"to", "csv|fvecs|ark", 0, OPTION_CHOICE, offsetof(encoder, form),
     "the form of the output (default: csv)"},
    {0},
};

static void put_csv(encoder *e, const char *name, const void *vector, bmx_dtype dtype)
{
    if (!e->has_header) {
        put_text("key");
        for (size_t i = 0; i < e->length; i++)
            put_formatted("f%zu", i);
        end_row();
    }
    e->has_header = true;
    put_text(name);
    for (size_t i = 0; i < e->length; i++)
        put_result(vector, dtype, i);
    end_row();
}

static void put_fvec(const void *vector, bmx_dtype dtype, size_t length)
{
    fwrite(&(int32_t){(int32_t)length}, sizeof(int32_t), 1, stdout);
    if (dtype == BMX_FLOAT32)
        fwrite(vector, sizeof(float), length, stdout);
    for (size_t i = 0; dtype == BMX_FLOAT64 && i < length; i++)
        fwrite_unlocked(&(float){(float)((const double *)vector)[i]}, sizeof(float), 1, stdout);
}

static bool put_vector(encoder *e, const char *name, const void *vector, bmx_dtype dtype)
{
    if (e->form == TO_CSV) {
        put_csv(e, name, vector, dtype);
    } else if (e->form == TO_FVECS) {
        put_fvec(vector, dtype, e->length);
    } else {
        if (!put_kaldi_key(name, true))
            return false;
        fputs(dtype == BMX_FLOAT64 ? "DV " : "FV ", stdout);
        put_kaldi_integer(e->length);
        fwrite(vector, dtype_size(dtype), e->length, stdout);
    }
    return true;
}

static bool take_batch(const set_batch *batch, void *context)
{
    encoder *e = context;
    const bmx_dtype dtype = batch->all.dtype == BMX_FLOAT64 ? BMX_FLOAT64 : BMX_FLOAT32;
    const size_t size = e->length * dtype_size(dtype);
    OWNED char *vectors = allocate(batch->n_sets, size);
    bool ok = succeeded(
        bmx_fisher_vectors(e->model, batch->sets, batch->n_sets, &e->options, &e->compute, vectors),
        NULL);
    for (size_t s = 0; ok && s < batch->n_sets; s++)
        ok = put_vector(e, batch->names[s], vectors + s * size, dtype);
    return ok && flush_output();
}

static bool encode_files(encoder *e, char **paths)
{
    if (!succeeded(bmx_fisher_length(e->model, &e->options, &e->length), NULL))
        return false;
    if (e->form != TO_CSV && e->length > INT32_MAX)
        return fail("a vector of %zu values is too long for that form", e->length);
    const bmx_parameters parameters = parameters_of(e->model);
    const set_consumer consumer = {.model = &parameters,
                                   .bytes_a_set = e->length * sizeof(double),
                                   .take = take_batch,
                                   .context = e};
    e->input.memory = memory_allowed(e->input.memory, &e->compute);
    return read_sets(paths, &e->input, &consumer);
}

static bool run(const command *self, int argc, char **argv)
{
    encoder e = {.input.group_option = "--by"};
    bmx_fisher_options_init(&e.options, sizeof e.options);
    const double usual_alpha = e.options.alpha;
    const option_group groups[] = {
        {"The vectors", vector_options, &e},
        {"Sets and output", output_options, &e},
        input_options(&e.input),
        compute_options(&e.compute),
        {0},
    };
    char **paths = parse_arguments(self, groups, argc, argv);
    e.input.missing = e.drops_rows ? MISSING_DROP : MISSING_ERROR;
    e.options.signed_power |= e.improved;
    e.options.normalize |= e.improved;
    if (e.options.alpha != usual_alpha && !e.options.signed_power)
        usage_error(self, "--alpha needs --improved or --signed-power");

    e.model = load_checked(paths[0], paths + 1, &e.input);
    return e.model && encode_files(&e, paths + 1);
}

const command fisher_command = {
    .name = "fisher",
    .summary = "encode sets of rows as Fisher vectors",
    .operands = "MODEL DATA...",
    .n_operands = 2,
    .more_operands = true,
    .description =
        "Prints a Fisher vector for each set of rows, after the set's name. A set is a whole file\n"
        "or, in a Kaldi ark or scp file, an entry. MODEL has diag or spherical covariance.\n",
    .examples = "  bellmix fisher sift.gmm images/*.fvecs --improved --to fvecs > index.fvecs\n"
                "  bellmix fisher patches.bmx patches.csv --by image --convention skimage\n",
    .run = run,
};
