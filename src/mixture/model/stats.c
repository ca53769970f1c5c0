#include "mixture/model/stats.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"

bmx_sums bmx_sums_over(bmx_covariance covariance, size_t k, size_t d, double *values)
{
    return (bmx_sums){.covariance = covariance,
                      .k = k,
                      .d = d,
                      .centres = values,
                      .counts = values + k * d,
                      .first = values + k * d + k,
                      .second = values + 2 * k * d + k,
                      .latent = values + bmx_stats_count(covariance, k, d)};
}

/* The number of values that follow the centres. */
static size_t moment_count(const bmx_sums *sums)
{
    return bmx_stats_count(sums->covariance, sums->k, sums->d) - sums->k * sums->d +
           sums->k * sums->n_latent;
}

void bmx_sums_scale(bmx_sums *sums, double scale)
{
    for (size_t i = 0, count = moment_count(sums); i < count; i++)
        sums->counts[i] *= scale;
    sums->log_likelihood *= scale;
}

void bmx_scale_component(bmx_sums *sums, size_t j, double scale, double shared_scale)
{
    const bool tied = sums->covariance == BMX_TIED;
    const size_t count = tied && j > 0 ? 0 : bmx_second_count(sums->covariance, 1, sums->d);
    double *first = sums->first + j * sums->d, *second = bmx_second(sums, j);
    sums->counts[j] *= scale;
    for (size_t a = 0; a < sums->d; a++)
        first[a] *= scale;
    for (size_t a = 0; a < count; a++)
        second[a] *= tied ? shared_scale : scale;
    for (size_t a = 0; a < sums->n_latent; a++)
        bmx_latent(sums, j)[a] *= scale;
}

bmx_status bmx_stats_alloc_latent(bmx_covariance covariance, size_t k, size_t d, size_t n_latent,
                                  bmx_stats **stats)
{
    bmx_stats *made = bmx_alloc(1, sizeof *made);
    double *values =
        bmx_alloc_zero(bmx_stats_count(covariance, k, d) + k * n_latent, sizeof *values);
    if (!made || !values) {
        free(made);
        free(values);
        return bmx_fail_memory("the statistics");
    }
    *made = (bmx_stats){.sums = bmx_sums_over(covariance, k, d, values)};
    made->sums.n_latent = n_latent;
    *stats = made;
    return BMX_OK;
}

bmx_status bmx_stats_alloc(bmx_covariance covariance, size_t k, size_t d, bmx_stats **stats)
{
    return bmx_stats_alloc_latent(covariance, k, d, 0, stats);
}

bmx_status bmx_stats_create(const bmx_model *model, bmx_stats **stats)
{
    if (!model || !stats)
        return bmx_fail(BMX_ERR_ARGUMENT, "model and stats must not be null");
    const bmx_mixture m = bmx_model_view(model);
    return bmx_stats_alloc_latent(m.covariance, m.k, m.d, bmx_latent_count(&m), stats);
}

void bmx_stats_free(bmx_stats *stats)
{
    if (stats)
        free(stats->sums.centres);
    free(stats);
}

static bmx_status check_shape(const bmx_sums *sums, bmx_covariance covariance, size_t k, size_t d,
                              size_t n_latent)
{
    if (sums->n_latent != n_latent)
        return bmx_fail(BMX_ERR_ARGUMENT, "the statistics are of another kind of component");
    if (sums->covariance == covariance && sums->k == k && sums->d == d)
        return BMX_OK;
    return bmx_fail(BMX_ERR_ARGUMENT,
                    "statistics for %zu %s components of %zu columns do not suit %zu %s "
                    "components of %zu columns",
                    sums->k, bmx_form_name(sums->covariance), sums->d, k, bmx_form_name(covariance),
                    d);
}

bmx_status bmx_stats_check_shape(const bmx_stats *stats, const bmx_model *model)
{
    const bmx_mixture m = bmx_model_view(model);
    return check_shape(&stats->sums, m.covariance, m.k, m.d, bmx_latent_count(&m));
}

bmx_status bmx_stats_totals(const bmx_stats *stats, double *log_likelihood, double *total_weight,
                            double *counts)
{
    BMX_DEFAULT_MODES;
    if (!stats)
        return bmx_fail(BMX_ERR_ARGUMENT, "stats must not be null");
    if (log_likelihood)
        *log_likelihood = stats->sums.log_likelihood;
    if (total_weight)
        *total_weight = stats->total_weight;
    for (size_t j = 0; counts && j < stats->sums.k; j++)
        counts[j] = bmx_count_of(&stats->sums, j);
    return BMX_OK;
}

/* Adds to component j of `into` what moving component i of `from` to `centre` changes in its
 * moments. `shift` is scratch. */
static void add_move(bmx_sums *into, size_t j, const bmx_sums *from, size_t i, const double *centre,
                     double *shift)
{
    const size_t d = into->d;
    const double count = from->counts[i], *first = from->first + i * d;
    double *second = bmx_second(into, j);
    for (size_t a = 0; a < d; a++)
        shift[a] = centre[a] - from->centres[i * d + a];
    if (bmx_is_matrix(into->covariance)) {
        for (size_t a = 0; a < d; a++) {
            const double moved = first[a] - count * shift[a];
            for (size_t b = 0; b <= a; b++)
                second[a * d + b] -= moved * shift[b] + shift[a] * first[b];
        }
    } else {
        for (size_t a = 0; a < d; a++)
            second[a] -= (first[a] - count * shift[a]) * shift[a] + shift[a] * first[a];
    }
    for (size_t a = 0; a < d; a++)
        into->first[j * d + a] -= count * shift[a];
    const size_t n_factors = bmx_factors_summed(into), width = bmx_factor_width(d, n_factors);
    for (size_t at = 0; at < n_factors * width; at += width)
        for (size_t a = 0; a < d; a++)
            bmx_latent(into, j)[at + a] -= bmx_latent(from, i)[at + width - 1] * shift[a];
}

bmx_status bmx_sums_add(bmx_sums *into, const bmx_sums *from)
{
    const size_t d = into->d;
    double *shift = bmx_alloc(d, sizeof *shift);
    if (!shift)
        return bmx_fail_memory("merging");
    for (size_t j = 0; j < into->k; j++)
        if (memcmp(into->centres + j * d, from->centres + j * d, d * sizeof(double)) != 0)
            add_move(into, j, from, j, into->centres + j * d, shift);
    free(shift);
    for (size_t i = 0, count = moment_count(into); i < count; i++)
        into->counts[i] += from->counts[i];
    into->log_likelihood += from->log_likelihood;
    return BMX_OK;
}

/* Both sides move to their joint mean, about which nothing cancels. */
static void merge_component(bmx_sums *into, size_t j, const bmx_sums *from, size_t i,
                            double *scratch)
{
    const size_t d = into->d;
    double *centre = into->centres + j * d, *first = into->first + j * d;
    const double *their_centre = from->centres + i * d, *their_first = from->first + i * d;
    const double count = into->counts[j] + from->counts[i];
    if (into->counts[j] == 0) {
        memcpy(centre, their_centre, d * sizeof *centre);
    } else {
        const double fraction = from->counts[i] / count;
        for (size_t a = 0; a < d; a++)
            scratch[a] = centre[a] + ((first[a] + their_first[a]) / count +
                                      fraction * (their_centre[a] - centre[a]));
        add_move(into, j, into, j, scratch, scratch + d);
        add_move(into, j, from, i, scratch, scratch + d);
        memcpy(centre, scratch, d * sizeof *centre);
    }
    for (size_t a = 0; a < d; a++)
        first[a] += their_first[a];
    into->counts[j] = count;
}

static void add(double *into, const double *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        into[i] += from[i];
}

bmx_status bmx_merge_picked(bmx_stats *stats, const bmx_stats *other, const size_t *picked)
{
    bmx_sums *into = &stats->sums;
    const bmx_sums *from = &other->sums;
    BMX_OWNED double *scratch = bmx_alloc(2 * into->d, sizeof *scratch);
    if (!scratch)
        return bmx_fail_memory("merging");
    const bool tied = into->covariance == BMX_TIED;
    const size_t size = bmx_second_count(into->covariance, 1, into->d);
    for (size_t i = 0; i < from->k; i++) {
        const size_t j = picked ? picked[i] : i;
        if (from->counts[i] > 0)
            merge_component(into, j, from, i, scratch);
        if (from->counts[i] > 0 && !tied)
            add(bmx_second(into, j), bmx_second(from, i), size);
        add(bmx_latent(into, j), bmx_latent(from, i), from->n_latent);
    }
    if (tied)
        add(into->second, from->second, size);
    into->log_likelihood += from->log_likelihood;
    stats->total_weight += other->total_weight;
    stats->n_rows += other->n_rows;
    stats->noise_count += other->noise_count;
    return BMX_OK;
}

bmx_status bmx_merge(bmx_stats *stats, const bmx_stats *other)
{
    BMX_DEFAULT_MODES;
    if (!stats || !other || stats == other)
        return bmx_fail(BMX_ERR_ARGUMENT, "merging needs two separate statistics");
    const bmx_sums *into = &stats->sums;
    BMX_TRY(check_shape(&other->sums, into->covariance, into->k, into->d, into->n_latent));
    return bmx_merge_picked(stats, other, NULL);
}

void bmx_clear_stats(bmx_stats *stats)
{
    bmx_clear_sums(&stats->sums);
    *stats = (bmx_stats){.sums = stats->sums};
}

void bmx_count_noise(bmx_stats *stats, double least)
{
    double rest = stats->total_weight;
    for (size_t j = 0; j < stats->sums.k; j++)
        rest -= bmx_count_of(&stats->sums, j);
    stats->noise_count = fmax(rest, least * stats->total_weight);
}

double bmx_move_to_means(const bmx_sums *sums, double *centres)
{
    double decrease = 0;
    for (size_t j = 0; j < sums->k; j++) {
        for (size_t i = j * sums->d; sums->counts[j] > 0 && i < (j + 1) * sums->d; i++) {
            const double mean = sums->centres[i] + sums->first[i] / sums->counts[j];
            decrease += sums->counts[j] * (mean - centres[i]) * (mean - centres[i]);
            centres[i] = mean;
        }
    }
    return decrease;
}

void bmx_stats_variances(const bmx_stats *stats, size_t j, double *variances)
{
    const bmx_sums *sums = &stats->sums;
    const size_t d = sums->d, step = bmx_is_matrix(sums->covariance) ? d + 1 : 1;
    const bool tied = sums->covariance == BMX_TIED;
    const double *second = bmx_second(sums, j);
    double count = 0;
    for (size_t a = 0; a < d; a++)
        variances[a] = second[a * step];
    for (size_t c = tied ? 0 : j; c < (tied ? sums->k : j + 1); c++) {
        if (sums->counts[c] < DBL_MIN)
            continue;
        const double *first = sums->first + c * d, inverse = 1 / sums->counts[c];
        count += sums->counts[c];
        for (size_t a = 0; a < d; a++)
            variances[a] -= first[a] * inverse * first[a];
    }
    const double inverse = count > 0 ? 1 / count : 0;
    for (size_t a = 0; a < d; a++)
        variances[a] = variances[a] < 0 ? 0 : variances[a] * inverse;
}

void bmx_stats_columns(const bmx_stats *stats, double *means, double *variances)
{
    const bmx_sums *sums = &stats->sums;
    const size_t k = sums->k, d = sums->d, step = bmx_is_matrix(sums->covariance) ? d + 1 : 1;
    size_t largest = 0;
    double total = 0;
    for (size_t j = 0; j < k; j++) {
        largest = sums->counts[j] > sums->counts[largest] ? j : largest;
        total += sums->counts[j];
    }
    /* Until the end, the means are relative to the largest component's centre. */
    const double *origin = sums->centres + largest * d;
    memset(means, 0, d * sizeof *means);
    memset(variances, 0, d * sizeof *variances);
    for (size_t j = 0; j < k; j++)
        for (size_t a = 0; a < d; a++)
            means[a] +=
                sums->first[j * d + a] + sums->counts[j] * (sums->centres[j * d + a] - origin[a]);
    for (size_t a = 0; a < d; a++)
        means[a] /= total;
    for (size_t j = 0; j < k; j++) {
        const double *second = bmx_second(sums, j);
        const double own = sums->covariance != BMX_TIED || j == 0;
        for (size_t a = 0; a < d; a++) {
            const double apart = (sums->centres[j * d + a] - origin[a]) - means[a];
            variances[a] += own * second[a * step] +
                            apart * (2 * sums->first[j * d + a] + sums->counts[j] * apart);
        }
    }
    for (size_t a = 0; a < d; a++) {
        means[a] += origin[a];
        variances[a] = variances[a] < 0 ? 0 : variances[a] / total;
    }
}
