#include "output/ranking.h"

#include <math.h>

#include "output/csv.h"
#include "output/model.h"
#include "output/plan.h"
#include "support/memory.h"
#include "support/message.h"
#include "system/terminal.h"

static int compare_counts(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

ranking ranking_of(const bmx_selection *selection, bmx_criterion criterion)
{
    ranking r = {.criterion = criterion, .count = bmx_selection_count(selection)};
    r.candidates = allocate(r.count, sizeof *r.candidates);
    r.counts = allocate(r.count, sizeof *r.counts);
    unsigned tried = 0;
    for (size_t rank = 0; rank < r.count; rank++) {
        bmx_candidate *c = r.candidates + rank;
        c->size = sizeof *c;
        bmx_selection_candidate(selection, rank, c);
        tried |= 1U << c->covariance;
        r.n_sound += !c->flaw;
        r.n_collapsed += c->flaw && c->model;
        if (c->covariance == r.candidates->covariance)
            r.counts[r.n_counts++] = c->n_components;
    }
    qsort(r.counts, r.n_counts, sizeof *r.counts, compare_counts);
    r.n_forms = sort_forms(tried, r.forms);
    const bmx_parameters best = parameters_of(r.candidates->model);
    r.names = column_names_of(&best);
    return r;
}

void ranking_free(ranking *r)
{
    free_texts(r->names, parameters_of(r->candidates->model).n_columns);
    free(r->candidates);
    free(r->counts);
}

const bmx_candidate *ranking_find(const ranking *r, size_t k, bmx_form form)
{
    for (const bmx_candidate *c = r->candidates; c < r->candidates + r->count; c++)
        if (c->n_components == k && c->covariance == form)
            return c;
    return NULL;
}

double ranking_value(const ranking *r, const bmx_candidate *c)
{
    return r->criterion == BMX_BIC ? c->bic : r->criterion == BMX_AIC ? c->aic : c->icl;
}

const char *ranking_criterion(const ranking *r)
{
    return r->criterion == BMX_BIC ? "BIC" : r->criterion == BMX_AIC ? "AIC" : "ICL";
}

char *ranking_heading(const ranking *r)
{
    const size_t k = r->candidates->n_components;
    return format_text("%s chooses %zu component%s, %s covariance", ranking_criterion(r), k,
                       plural(k), covariance_name(r->candidates->covariance));
}

static json_t *flaw_json(const ranking *r, const bmx_candidate *c)
{
    if (c->flaw != BMX_FLAW_REPEATED_VALUES)
        return !c->flaw ? json_null()
                        : json_string(c->model ? "too few rows" : "more components than rows");
    OWNED char *text = format_text("repeated values in %s", r->names[c->column]);
    return json_string_nocheck(text);
}

json_t *ranking_json(const ranking *r)
{
    json_t *rows = json_array();
    for (const bmx_candidate *c = r->candidates; c < r->candidates + r->count; c++)
        json_array_append_new(
            rows, json_pack("{sI ss so so so so sI sI sb sI sb so}", "n_components",
                            (json_int_t)c->n_components, "covariance_type",
                            covariance_name(c->covariance), "bic", json_finite(c->bic), "aic",
                            json_finite(c->aic), "icl", json_finite(c->icl), "log_likelihood",
                            json_finite(c->log_likelihood), "n_parameters",
                            (json_int_t)c->n_parameters, "n_iter", (json_int_t)c->n_iter,
                            "converged", c->converged, "n_dropped", (json_int_t)c->n_dropped,
                            "collapsed", c->flaw && c->model, "flaw", flaw_json(r, c)));
    return rows;
}

static void put_member(const json_t *value)
{
    if (json_is_integer(value))
        put_count((size_t)json_integer_value(value));
    else if (json_is_real(value))
        put_double(json_real_value(value));
    else if (json_is_boolean(value))
        put_text(json_is_true(value) ? "true" : "false");
    else
        put_text(json_is_string(value) ? json_string_value(value) : "");
}

static void print_csv(const ranking *r)
{
    json_t *rows = ranking_json(r), *value;
    const char *key;
    json_object_foreach(json_array_get(rows, 0), key, value) put_text(key);
    end_row();
    for (size_t rank = 0; rank < r->count; rank++) {
        json_object_foreach(json_array_get(rows, rank), key, value) put_member(value);
        end_row();
    }
    json_decref(rows);
}

/* The columns for forms `first` up to `end`. */
static void print_columns(const ranking *r, size_t first, size_t end, int width)
{
    printf("%4s", "k");
    for (size_t t = first; t < end; t++)
        printf("%*s ", width, covariance_name(r->forms[t]));
    for (size_t i = 0; i < r->n_counts; i++) {
        printf("\n%4zu", r->counts[i]);
        for (size_t t = first; t < end; t++) {
            const bmx_candidate *c = ranking_find(r, r->counts[i], r->forms[t]);
            if (c->model)
                printf("%*.2f%c", width, ranking_value(r, c),
                       c == r->candidates ? '*'
                       : c->flaw          ? '!'
                                          : ' ');
            else
                printf("%*s ", width, "-");
        }
    }
}

static void print_grid(const ranking *r)
{
    enum { ACROSS = 5 }; /* forms that fit in 80 columns */
    int width = 11;
    for (size_t rank = 0; rank < r->count; rank++)
        width =
            (int)fmax(width, 2 + snprintf(NULL, 0, "%.2f", ranking_value(r, r->candidates + rank)));
    for (size_t first = 0; first < r->n_forms; first += ACROSS) {
        fputs(first ? "\n\n" : "", stdout);
        print_columns(r, first, first + ACROSS < r->n_forms ? first + ACROSS : r->n_forms, width);
    }
    printf("\n%s; lower is better. * chosen%s\n\n", ranking_criterion(r),
           r->n_collapsed ? "; ! collapsed, so never chosen" : "");
}

void print_ranking(const ranking *r, const bmx_summary *best)
{
    if (saves_to_output())
        return;
    if (!output_is_terminal()) {
        print_csv(r);
        return;
    }
    print_grid(r);
    print_summary(r->candidates->model, best);
}
