/* Statistics as bytes. */
#include <math.h>

#include "core/error.h"
#include "core/modes.h"
#include "formats/envelope.h"
#include "mixture/model/stats.h"

static const bmx_envelope KIND = {
    {'\x89', 'B', 'M', 'S', '\r', '\n', '\x1a', '\n'}, 1, "bellmix statistics", .forms_since = 0};

enum { N_TOTALS = 3 };

static size_t payload_size(bmx_covariance covariance, size_t k, size_t d)
{
    return (N_TOTALS + bmx_stats_count(covariance, k, d)) * sizeof(double);
}

size_t bmx_stats_size(const bmx_stats *stats)
{
    if (!stats)
        return 0;
    return bmx_envelope_size(payload_size(stats->sums.covariance, stats->sums.k, stats->sums.d));
}

bmx_status bmx_stats_serialize(const bmx_stats *stats, void *bytes, size_t size)
{
    BMX_REQUIRE(stats && bytes, "stats and bytes");
    if (stats->sums.n_latent)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "the statistics of %s cannot be serialised; give the rows a source instead",
                        bmx_factors_summed(&stats->sums) ? "factor covariance"
                                                         : "Student-t components");
    if (size != bmx_stats_size(stats))
        return bmx_fail(BMX_ERR_ARGUMENT, "the statistics take %zu bytes, not %zu",
                        bmx_stats_size(stats), size);
    const bmx_sums *sums = &stats->sums;
    const double totals[N_TOTALS] = {sums->log_likelihood, stats->total_weight, stats->n_rows};
    char *cursor = (char *)bytes + sizeof(bmx_header);
    bmx_put(&cursor, totals, sizeof totals);
    bmx_put(&cursor, sums->centres,
            bmx_stats_count(sums->covariance, sums->k, sums->d) * sizeof(double));
    bmx_envelope_seal(&KIND, sums->covariance, sums->k, sums->d, bytes, size);
    return BMX_OK;
}

static bool are_sound(const bmx_stats *stats)
{
    const bmx_sums *sums = &stats->sums;
    const size_t count = bmx_stats_count(sums->covariance, sums->k, sums->d);
    bool sound = stats->total_weight >= 0 && isfinite(stats->total_weight) && stats->n_rows >= 0;
    for (size_t i = 0; i < count; i++)
        sound = sound && isfinite(sums->centres[i]);
    for (size_t j = 0; j < sums->k; j++)
        sound = sound && sums->counts[j] >= 0;
    return sound;
}

static bmx_status decode(const char *bytes, size_t size, bmx_stats **stats)
{
    bmx_header header;
    BMX_TRY(bmx_envelope_header(&KIND, bytes, size, &header));
    BMX_TRY(bmx_envelope_verify(&header, bytes, size));
    const bmx_covariance covariance = (bmx_covariance)header.covariance;
    if (header.payload_size != payload_size(covariance, header.k, header.d))
        return bmx_fail(BMX_ERR_FORMAT, "corrupt: the size does not suit the shape");
    BMX_TRY(bmx_stats_alloc(covariance, header.k, header.d, stats));
    double totals[N_TOTALS];
    const char *cursor = bytes + sizeof header;
    bmx_get(&cursor, totals, sizeof totals);
    bmx_get(&cursor, (*stats)->sums.centres, header.payload_size - sizeof totals);
    (*stats)->sums.log_likelihood = totals[0];
    (*stats)->total_weight = totals[1];
    (*stats)->n_rows = totals[2];
    bmx_count_noise(*stats, bmx_negligible(BMX_FLOAT64));
    return are_sound(*stats) ? BMX_OK
                             : bmx_fail(BMX_ERR_FORMAT, "corrupt: a sum is negative or not finite");
}

bmx_status bmx_stats_deserialize(const void *bytes, size_t size, bmx_stats **stats)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(bytes && stats, "bytes and stats");
    bmx_stats *made = NULL;
    const bmx_status status = decode(bytes, size, &made);
    if (status != BMX_OK) {
        bmx_stats_free(made);
        return bmx_fail(status, "serialised statistics: %s", bmx_last_error());
    }
    *stats = made;
    return BMX_OK;
}
