#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bellmix/evaluate.h"
#include "commands/commands.h"
#include "output/csv.h"
#include "output/kaldi.h"
#include "output/model.h"
#include "rows/sets.h"
#include "support/budget.h"
#include "support/memory.h"
#include "support/message.h"

typedef struct {
    size_t n_top;
    bool binary;
    input_settings input;
    bmx_compute compute;

    bmx_model *reversed;
    size_t k, n_rows;
    double log_likelihood;
} selection;

static const option_spec options[] = {
    {"top", "N", 'n', OPTION_POSITIVE, offsetof(selection, n_top),
     "list the best N components, or all if fewer (default: 50)"},
    {"binary", NULL, 0, OPTION_FLAG, offsetof(selection, binary),
     "write Kaldi's binary form, not its text"},
    {"missing", .kind = OPTION_REFUSED,
     .help = "Kaldi needs a list for every frame, so a missing value is an error"},
    {0},
};

static double *reverse(const double *values, size_t count, size_t span)
{
    double *out = allocate(count * span, sizeof *out);
    for (size_t j = 0; j < count; j++)
        memcpy(out + j * span, values + (count - 1 - j) * span, span * sizeof *out);
    return out;
}

/* The library gives ties to the lower index, and Kaldi to the higher. */
static bool reverse_components(bmx_parameters p, bmx_model **reversed)
{
    const size_t k = p.n_components, d = p.n_columns;
    if (p.noise_box || p.df || p.loadings)
        return fail("Gaussian selection needs a model of plain Gaussians");
    const bmx_form_info one = form_info(p.covariance, 1, d);
    const size_t span = one.shape[0] * one.shape[1] * one.shape[2];
    double *arrays[] = {reverse(p.weights, k, 1), reverse(p.means, k, d),
                        reverse(p.spread, p.covariance == BMX_TIED ? 1 : k, span),
                        reverse(p.log_determinants, k, 1)};
    p.weights = arrays[0];
    p.means = arrays[1];
    p.spread = arrays[2];
    p.log_determinants = arrays[3];
    const bool ok = succeeded(bmx_model_create(&p, reversed), NULL);
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
    return ok;
}

/* printf() would take longer than the scoring. */
static void put_index(size_t index)
{
    char text[24], *start = text + sizeof text;
    *--start = ' ';
    do
        *--start = (char)('0' + index % 10);
    while (index /= 10);
    while (start < text + sizeof text)
        putchar_unlocked(*start++);
}

static bool put_lists(const selection *s, const char *key, const int64_t *top, size_t n_rows)
{
    if (!put_kaldi_key(key, s->binary) || (s->binary && !put_kaldi_integer(n_rows)))
        return false;
    for (size_t i = 0; i < n_rows; i++) {
        if (s->binary)
            put_kaldi_integer(s->n_top);
        for (size_t rank = 0; rank < s->n_top; rank++) {
            const size_t index = s->k - 1 - (size_t)*top++;
            if (s->binary)
                put_kaldi_integer(index);
            else
                put_index(index);
        }
        if (!s->binary)
            fputs("; ", stdout);
    }
    if (!s->binary)
        putchar('\n');
    return true;
}

/* A frame's score counts only the components that are kept. */
static void add_scores(selection *s, const void *log_joint, bmx_dtype dtype, size_t n_rows)
{
    for (size_t at = 0; at < n_rows * s->n_top; at += s->n_top) {
        const double best = element_at(log_joint, dtype, at);
        double sum = 1, gap = 0;
        for (size_t rank = 1; rank < s->n_top && gap > -20; rank++) {
            gap = element_at(log_joint, dtype, at + rank) - best;
            sum += exp(gap);
        }
        s->log_likelihood += best + log(sum);
    }
    s->n_rows += n_rows;
}

static bool take_batch(const set_batch *batch, void *context)
{
    selection *s = context;
    const size_t count = batch->all.n_rows * s->n_top;
    const bmx_dtype dtype = batch->all.dtype == BMX_FLOAT64 ? BMX_FLOAT64 : BMX_FLOAT32;
    const bmx_outputs results = {.size = sizeof results,
                                 .n_top = s->n_top,
                                 .top_components = allocate(count, sizeof(int64_t)),
                                 .top_log_joint = allocate(count, dtype_size(dtype))};
    bool ok = succeeded(bmx_evaluate(s->reversed, &batch->all, &s->compute, &results), NULL);
    for (size_t i = 0, row = 0; ok && i < batch->n_sets; row += batch->sets[i++].n_rows)
        ok = put_lists(s, batch->names[i], results.top_components + row * s->n_top,
                       batch->sets[i].n_rows);
    if (ok)
        add_scores(s, results.top_log_joint, dtype, batch->all.n_rows);
    free(results.top_components);
    free(results.top_log_joint);
    return ok && flush_output();
}

static bool run(const command *self, int argc, char **argv)
{
    selection s = {.n_top = 50, .input.missing = MISSING_ALWAYS_ERROR};
    const option_group own = {"Output", options, &s};
    char **paths = parse_with_data(self, own, &s.input, &s.compute, argc, argv);

    const bmx_model *model = load_checked(paths[0], paths + 1, &s.input);
    if (!model)
        return false;
    const bmx_parameters parameters = parameters_of(model);
    s.k = parameters.n_components;
    s.n_top = s.n_top < s.k ? s.n_top : s.k;
    s.input.memory = memory_allowed(s.input.memory, &s.compute);
    const set_consumer consumer = {.model = &parameters,
                                   .bytes_a_row = s.n_top * (sizeof(int64_t) + sizeof(double)),
                                   .take = take_batch,
                                   .context = &s};
    const bool ok =
        reverse_components(parameters, &s.reversed) && read_sets(paths + 1, &s.input, &consumer);
    if (ok && s.n_rows > 0)
        note("%zu frame%s, with a mean log-likelihood of %.6g over the best %zu", s.n_rows,
             plural(s.n_rows), s.log_likelihood / (double)s.n_rows, s.n_top);
    bmx_model_free(s.reversed);
    return ok;
}

const command gselect_command = {
    .name = "gselect",
    .summary = "write each row's best components for Kaldi",
    .operands = "MODEL DATA...",
    .n_operands = 2,
    .more_operands = true,
    .description =
        "Writes Gaussian-selection lists as Kaldi's gmm-gselect does: an archive that gives, for\n"
        "each key of DATA, each frame's likeliest components, best first. Ties go to the higher\n"
        "index. DATA that is not an ark or scp file has its name as its one key.\n",
    .examples = "  bellmix gselect final.dubm feats.scp -n 30 | gzip > gselect.gz\n",
    .run = run,
};
