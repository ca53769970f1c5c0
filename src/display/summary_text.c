/* A summary as text: a table with the components across, in as many parts as 80 cells call for. */
#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#include "bellmix/summary.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "mixture/model/model.h"

enum { LINE_WIDTH = 80, GAP = 2 };

typedef struct {
    FILE *out;
    const bmx_model *model;
    const bmx_summary *summary;
    const char *const *names;
    int name_width, mean_width, sd_width;
} layout;

typedef struct {
    char text[32];
} number;

/* Down to the units, and to the third digit of the deviation. */
static number rounded(double value, double sd)
{
    number n;
    const double last = floor(log10(sd)) - 2;
    if (last >= -7 && fmax(fabs(value), sd) < 1e12)
        snprintf(n.text, sizeof n.text, "%.*f", (int)fmax(-last, 0),
                 fabs(value) < pow(10, fmin(last, 0)) / 2 ? 0 : value);
    else
        snprintf(n.text, sizeof n.text, "%.*g",
                 (int)fmin(fmax(floor(log10(fabs(value))) - last + 1, 1), 17), value);
    return n;
}

static number size_of(double size)
{
    number n;
    snprintf(n.text, sizeof n.text, size >= 1e4 && size < 1e12 ? "%.0f" : "%.5g", size);
    return n;
}

static number mean_of(const bmx_model *model, size_t j, size_t a, number *deviation)
{
    const bmx_mixture view = bmx_model_view(model);
    const double sd = sqrt(bmx_variance(&view, j, a));
    *deviation = rounded(sd, sd);
    return rounded(model->means[j * model->d + a], sd);
}

/* Returns the terminal cells that the name takes. `out` may be null. */
static int put_name(FILE *out, const char *name)
{
    int width = 0;
    for (size_t size; *name; name += size) {
        wchar_t c = 0;
        size = mbrtowc(&c, name, strnlen(name, 4), &(mbstate_t){0});
        const bool printable = size <= 4 && wcwidth(c) >= 0;
        size = size <= 4 ? size : 1;
        width += printable ? wcwidth(c) : 1;
        if (out)
            fwrite(printable ? name : "?", 1, printable ? size : 1, out);
    }
    return width;
}

static void measure(layout *l)
{
    l->name_width = (int)strlen("component");
    l->mean_width = l->sd_width = (int)strlen(l->model->has_df ? "scale" : "mean");
    for (size_t a = 0; a < l->model->d; a++) {
        l->name_width = (int)fmax(l->name_width, put_name(NULL, l->names[a]));
        for (size_t j = 0; j < l->model->k; j++) {
            number sd, mean = mean_of(l->model, j, a, &sd);
            l->mean_width = (int)fmax(l->mean_width, (double)strlen(mean.text));
            l->sd_width = (int)fmax(l->sd_width, (double)strlen(sd.text));
        }
    }
    l->mean_width += 2 * GAP;
    l->sd_width += GAP;
}

static void put_heading(const layout *l)
{
    const bmx_summary *s = l->summary;
    const bmx_form_entry *form = l->model->form;
    fprintf(l->out, "%zu %scomponent%s%s, %s covariance", l->model->k,
            l->model->has_df ? "Student-t " : "", l->model->k == 1 ? "" : "s",
            l->model->has_noise ? " and noise" : "", form->name);
    if (l->model->n_factors)
        fprintf(l->out, " (rank %zu)", l->model->n_factors);
    else if (strcmp(form->name, form->code) != 0)
        fprintf(l->out, " (%s)", form->code);
    fprintf(l->out, ", %zu free parameter%s\n", s->n_parameters, s->n_parameters == 1 ? "" : "s");
    if (s->total_weight == 0)
        return;
    fprintf(l->out, "%.10g row%s, log-likelihood %.2f\n", s->total_weight,
            s->total_weight == 1 ? "" : "s", s->log_likelihood);
    if (!isnan(s->bic))
        fprintf(l->out, "BIC %.2f, ICL %.2f; lower is better\n", s->bic, s->icl);
}

/* The table of components `first` up to `end`. */
static void put_components(const layout *l, size_t first, size_t end)
{
    const int width = l->mean_width + l->sd_width;
    fprintf(l->out, "\n%-*s", l->name_width, "component");
    for (size_t j = first; j < end; j++)
        fprintf(l->out, "%*zu", width, j);
    fprintf(l->out, "\n%-*s", l->name_width, "weight");
    for (size_t j = first; j < end; j++)
        fprintf(l->out, "%#*.4g", width, l->model->weights[j]);
    if (l->model->has_df)
        fprintf(l->out, "\n%-*s", l->name_width, "df");
    for (size_t j = first; j < end && l->model->has_df; j++)
        fprintf(l->out, "%*.4g", width, l->model->df[j]);
    if (l->summary->total_weight > 0)
        fprintf(l->out, "\n%-*s", l->name_width, "size");
    for (size_t j = first; j < end && l->summary->total_weight > 0; j++)
        fprintf(l->out, "%*s", width, size_of(l->summary->sizes[j]).text);
    fprintf(l->out, "\n%*s", l->name_width, "");
    for (size_t j = first; j < end; j++)
        fprintf(l->out, "%*s%*s", l->mean_width, "mean", l->sd_width,
                l->model->has_df ? "scale" : "sd");
    for (size_t a = 0; a < l->model->d; a++) {
        fputc('\n', l->out);
        const int padding = l->name_width - put_name(l->out, l->names[a]);
        fprintf(l->out, "%*s", padding, "");
        for (size_t j = first; j < end; j++) {
            number sd, mean = mean_of(l->model, j, a, &sd);
            fprintf(l->out, "%*s%*s", l->mean_width, mean.text, l->sd_width, sd.text);
        }
    }
    fputc('\n', l->out);
}

static void put_noise(const layout *l)
{
    fprintf(l->out, "\nnoise: weight %#.4g", l->model->noise_weight);
    if (l->summary->total_weight > 0)
        fprintf(l->out, ", size %s", size_of(l->summary->noise_size).text);
    fputc('\n', l->out);
}

static void put_summary(layout *l)
{
    const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), theirs = uselocale(utf8);
    measure(l);
    put_heading(l);
    const size_t k = l->model->k;
    const size_t across =
        (size_t)fmax((double)(LINE_WIDTH - l->name_width) / (l->mean_width + l->sd_width), 1);
    for (size_t first = 0; first < k; first += across)
        put_components(l, first, bmx_min(first + across, k));
    if (l->model->has_noise)
        put_noise(l);
    uselocale(theirs);
    if (utf8)
        freelocale(utf8);
}

bmx_status bmx_summary_text(const bmx_model *model, const bmx_summary *summary,
                            const char *const *names, char **text)
{
    BMX_DEFAULT_MODES;
    bmx_summary s = {.n_parameters = bmx_model_n_parameters(model)};
    BMX_TRY(bmx_import(&s, sizeof s, summary, "bmx_summary"));
    BMX_REQUIRE(model && names && text && (s.sizes || s.total_weight == 0),
                "model, names, text and the summary's sizes");
    for (size_t a = 0; a < model->d; a++)
        BMX_REQUIRE(names[a], "a column's name");
    char *made = NULL;
    size_t size = 0;
    layout l = {open_memstream(&made, &size), model, &s, .names = names};
    if (!l.out)
        return bmx_fail_memory("the summary");
    put_summary(&l);
    const bool failed = ferror(l.out);
    if (fclose(l.out) != 0 || failed || !made) {
        free(made);
        return bmx_fail_memory("the summary");
    }
    *text = made;
    return BMX_OK;
}

void bmx_summary_text_free(char *text)
{
    free(text);
}
