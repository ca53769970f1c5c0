/* Picking a model's format, from a file's contents or from its name. */
#include "bellmix/model_file.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "core/error.h"
#include "core/modes.h"
#include "core/system.h"
#include "formats/model_formats.h"
#include "mixture/model/family.h"

/* How far float32 may move a model, as drift() measures it. */
static const double KALDI_DRIFT = 1e-4, YAEL_DRIFT = 1e-2;

static bool starts_with(const bmx_scanner *s, const char *signature, size_t size)
{
    return s->held >= size && memcmp(s->window, signature, size) == 0;
}

/* Yael's is tried first: its sizes can start like any other format, but none of those can start
 * with two such sizes. */
static bmx_status read_any(bmx_scanner *s, bmx_model **model)
{
    const size_t held = bmx_scan_ahead(s, 8);
    if (held >= 8 && bmx_suits_yael(s->window))
        return bmx_read_yael_model(s, model);
    if (held == 0 || s->window[0] == 0x89)
        return bmx_read_own_model(s, model);
    if (starts_with(s, "\0B<", 3))
        return bmx_read_kaldi_model(s, model);
    if (starts_with(s, "\x1f\x8b", 2))
        return bmx_fail(BMX_ERR_FORMAT, "it is compressed; unpack it with gunzip");
    BMX_TRY(bmx_scan_text_start(s));
    const int first = bmx_skip_space(s);
    if (first == '<')
        return bmx_read_kaldi_model(s, model);
    if (first == '{')
        return bmx_read_json_model(s, model);
    return bmx_fail(BMX_ERR_FORMAT,
                    "%snot a bellmix model file, nor Yael's, nor Kaldi's or JSON, whose text would "
                    "start with < or {",
                    held < 8 || first == EOF ? "cut short, or " : "");
}

/* Parameters that make no model are the file's fault here, not the caller's. */
static bmx_status read_and_close(FILE *file, bmx_model **model)
{
    if (!file)
        return bmx_fail(errno == ENOMEM ? BMX_ERR_MEMORY : BMX_ERR_IO, "%s", strerror(errno));
    bmx_scanner s = {.read = bmx_read_stdio, .context = file, .line = 1};
    bmx_model *made = NULL;
    bmx_status status = read_any(&s, &made);
    fclose(file);
    if (status == BMX_OK && !s.error)
        *model = made;
    else
        bmx_model_free(made);
    if (status != BMX_OK && status != BMX_ERR_MEMORY)
        status = BMX_ERR_FORMAT;
    return bmx_scan_outcome(&s, status);
}

bmx_status bmx_model_load(const char *path, bmx_model **model)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(path && model, "path and model");
    const bmx_status status = read_and_close(fopen(path, "rbe"), model);
    if (status != BMX_OK)
        bmx_set_error("cannot read %s: %s", path, bmx_last_error());
    return status;
}

/* The most that `copy` moves a mean, in standard deviations along a whitened axis, or changes a
 * log determinant for each column. */
static double drift(const bmx_model *model, const bmx_model *copy)
{
    const size_t d = model->d, step = bmx_diagonal_step(model->covariance, d);
    double most = 0;
    for (size_t j = 0; j < model->k; j++) {
        const double *factor = model->factors + bmx_covariance_offset(model->covariance, d, j);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a read that succeeds sets it
        const double *mean = model->means + j * d, *moved = copy->means + j * d;
        most = fmax(most, fabs(copy->log_dets[j] - model->log_dets[j]) / (double)d);
        for (size_t a = 0; a < d; a++) {
            double z = factor[a * step] * (moved[a] - mean[a]);
            for (size_t b = 0; bmx_is_matrix(model->covariance) && b < a; b++)
                z += factor[a * d + b] * (moved[b] - mean[b]);
            most = fmax(most, fabs(z));
        }
    }
    return most;
}

/* Reads back what was written in float32. BMX_ERR_LIMIT if that is not the model any more. */
static bmx_status check_copy(const bmx_model *model, const bmx_buffer *written, double allowed)
{
    if (written->failed)
        return bmx_fail_memory("the model file");
    bmx_model *copy = NULL;
    bmx_status status = read_and_close(fmemopen(written->bytes, written->size, "rb"), &copy);
    if (status == BMX_ERR_FORMAT)
        status = bmx_fail(BMX_ERR_LIMIT, "the format cannot hold this model: %s", bmx_last_error());
    else if (status == BMX_OK && drift(model, copy) > allowed)
        status = bmx_fail(BMX_ERR_LIMIT,
                          "the format's float32 would move the model by %.2g standard deviations; "
                          "centre the data, or use another format",
                          drift(model, copy));
    bmx_model_free(copy);
    return status;
}

static bmx_status write_kaldi(const bmx_model *model, bool text, bmx_buffer *out)
{
    bmx_write_kaldi_model(model, text, false, out);
    const bmx_status status = check_copy(model, out, KALDI_DRIFT);
    if (status != BMX_ERR_LIMIT)
        return status;
    out->size = 0;
    bmx_write_kaldi_model(model, text, true, out);
    return check_copy(model, out, INFINITY);
}

static bmx_status write_any(const bmx_model *model, bmx_model_format format, bmx_buffer *out)
{
    if (format != BMX_MODEL_BMX && format != BMX_MODEL_JSON)
        BMX_TRY(bmx_require_plain(model,
                                  format == BMX_MODEL_YAEL ? "Yael's format" : "Kaldi's format"));
    if (format == BMX_MODEL_KALDI || format == BMX_MODEL_KALDI_TEXT)
        return write_kaldi(model, format == BMX_MODEL_KALDI_TEXT, out);
    if (format == BMX_MODEL_YAEL && bmx_is_matrix(model->covariance))
        return bmx_fail(BMX_ERR_ARGUMENT, "Yael's format holds diagonal covariances, not %s ones",
                        bmx_form_name(model->covariance));
    if (format == BMX_MODEL_YAEL) {
        bmx_write_yael_model(model, out);
        return check_copy(model, out, YAEL_DRIFT);
    }
    (format == BMX_MODEL_JSON ? bmx_write_json_model : bmx_write_own_model)(model, out);
    return out->failed ? bmx_fail_memory("the model file") : BMX_OK;
}

bmx_model_format bmx_model_format_for(const char *path)
{
    static const struct {
        const char *ending;
        bmx_model_format format;
    } endings[] = {{".json", BMX_MODEL_JSON},   {".dubm", BMX_MODEL_KALDI},
                   {".ubm", BMX_MODEL_KALDI},   {".mdl", BMX_MODEL_KALDI},
                   {".kaldi", BMX_MODEL_KALDI}, {".txt", BMX_MODEL_KALDI_TEXT},
                   {".gmm", BMX_MODEL_YAEL},    {".yael", BMX_MODEL_YAEL}};
    const char *ending = path ? strrchr(path, '.') : NULL;
    for (size_t i = 0; ending && i < sizeof endings / sizeof *endings; i++)
        if (strcasecmp(ending, endings[i].ending) == 0)
            return endings[i].format;
    return BMX_MODEL_BMX;
}

bmx_status bmx_replace_file(const char *path, const void *bytes, size_t size)
{
    if (!path || (size && !bytes))
        return bmx_fail(BMX_ERR_ARGUMENT, "path and bytes must not be null");
    return bmx_write_whole_file(path, bytes, size);
}

bmx_status bmx_model_save_as(const bmx_model *model, const char *path, bmx_model_format format)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(model && path, "model and path");
    if ((unsigned)format > BMX_MODEL_YAEL)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_model_format", (int)format);
    BMX_OWNED bmx_buffer out = {0};
    const bmx_status status = write_any(model, format ? format : bmx_model_format_for(path), &out);
    if (status != BMX_OK)
        return bmx_fail(status, "cannot write %s: %s", path, bmx_last_error());
    return bmx_replace_file(path, out.bytes, out.size);
}

bmx_status bmx_model_save(const bmx_model *model, const char *path)
{
    return bmx_model_save_as(model, path, BMX_MODEL_AUTO);
}
