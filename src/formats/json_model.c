/* Models as JSON, with the members that `bellmix show --json` prints. */
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "formats/json.h"
#include "formats/model_formats.h"

/* Student's t has scales in place of covariances, so that no reader takes it for a Gaussian. */
enum { WEIGHTS, MEANS, COVARIANCES, SCALES, REG_COVAR, NOISE_BOX, DF, LOADINGS, N_ARRAYS };
enum {
    COVARIANCE_TYPE = N_ARRAYS,
    COLUMNS,
    NOISE_WEIGHT,
    STAND_INS,
    UNNORMALIZED,
    FIXED_DF,
    N_MEMBERS
};

static const char *const MEMBERS[N_MEMBERS] = {
    "weights",      "means",    "covariances",     "scales",  "reg_covar",    "noise_box",
    "df",           "loadings", "covariance_type", "columns", "noise_weight", "stand_in_columns",
    "unnormalized", "fixed_df"};

typedef struct {
    size_t lengths[BMX_JSON_MAX_RANK + 1]; /* ends with a 0 */
} shape;

static shape shape_of(size_t member, const bmx_parameters *p)
{
    const size_t k = p->n_components, d = p->n_columns;
    bmx_form_info form = {.size = sizeof form};
    bmx_form_describe(p->covariance, k, d, &form);
    shape shapes[] = {{{k}}, {{k, d}}, {{0}}, {{0}},
                      {{d}}, {{2, d}}, {{k}}, {{k, p->n_factors, d}}};
    memcpy(shapes[COVARIANCES].lengths, form.shape, form.n_axes * sizeof *form.shape);
    return shapes[member == SCALES ? COVARIANCES : member];
}

typedef struct {
    bool seen[N_MEMBERS], flags[N_MEMBERS];
    bmx_json_numbers arrays[N_ARRAYS];
    bmx_buffer type, names; /* strings, one after another */
    size_t n_names;
    bmx_buffer noise_weight;
} reading;

static bmx_status read_name(bmx_scanner *s, const char *name, void *context)
{
    (void)name;
    reading *r = context;
    r->n_names++;
    return bmx_json_read_string(s, &r->names);
}

static bmx_status read_value(bmx_scanner *s, reading *r, size_t member)
{
    if (member < N_ARRAYS)
        return bmx_json_read_numbers(s, &r->arrays[member]);
    if (member == COVARIANCE_TYPE)
        return bmx_json_read_string(s, &r->type);
    if (member == NOISE_WEIGHT)
        return bmx_scan_number(s, "[,]}", &r->noise_weight);
    if (member == COLUMNS)
        return bmx_json_each(s, '[', read_name, r);
    r->flags[member] = bmx_json_take(s, "true");
    return r->flags[member] || bmx_json_take(s, "false") ? BMX_OK
                                                         : bmx_scan_expected(s, "true or false");
}

static bmx_status read_member(bmx_scanner *s, const char *name, void *context)
{
    reading *r = context;
    size_t member = 0;
    while (member < N_MEMBERS && strcmp(name, MEMBERS[member]) != 0)
        member++;
    if (member == N_MEMBERS || bmx_skip_space(s) == 'n') /* null stands for a member left out */
        return bmx_json_skip(s);
    if (r->seen[member])
        return bmx_scan_fail(s, "\"%s\" is given twice", name);
    r->seen[member] = true;
    const bmx_status status = read_value(s, r, member);
    return status == BMX_OK ? status : bmx_fail(status, "in \"%s\", %s", name, bmx_last_error());
}

typedef struct {
    char text[BMX_JSON_MAX_RANK * sizeof "[18446744073709551615]"];
} description;

static description describe(const size_t *lengths)
{
    description d = {""};
    for (size_t used = 0; *lengths; lengths++)
        used += (size_t)snprintf(d.text + used, sizeof d.text - used, "[%zu]", *lengths);
    return d;
}

/* Sets the covariance type and the shape, which every array must agree with. */
static bmx_status find_shape(const reading *r, bmx_parameters *p)
{
    const size_t needed[] = {WEIGHTS, MEANS, r->seen[DF] ? SCALES : COVARIANCES, COVARIANCE_TYPE};
    for (size_t i = 0; i < sizeof needed / sizeof *needed; i++)
        if (!r->seen[needed[i]])
            return bmx_fail(BMX_ERR_FORMAT, "the JSON object has no \"%s\"", MEMBERS[needed[i]]);
    bmx_form form = 0;
    if (bmx_form_named(r->type.bytes, &form) != BMX_OK)
        return bmx_fail(BMX_ERR_FORMAT, "in \"covariance_type\", %s", bmx_last_error());
    p->covariance = (bmx_covariance)form;
    p->n_components = r->arrays[WEIGHTS].shape[0];
    p->n_columns = bmx_max(r->arrays[MEANS].shape[1], 1);
    p->n_factors = r->seen[LOADINGS] ? bmx_max(r->arrays[LOADINGS].shape[1], 1) : 0;
    for (size_t member = 0; member < N_ARRAYS; member++) {
        const shape wanted = shape_of(member, p);
        if (r->seen[member] && memcmp(&wanted, r->arrays[member].shape, sizeof wanted) != 0)
            return bmx_fail(BMX_ERR_FORMAT, "\"%s\" has the shape %s, but this %s model needs %s",
                            MEMBERS[member], describe(r->arrays[member].shape).text, r->type.bytes,
                            describe(wanted.lengths).text);
    }
    if (r->seen[COLUMNS] && r->n_names != p->n_columns)
        return bmx_fail(BMX_ERR_FORMAT, "\"columns\" has %zu names, but the means have %zu columns",
                        r->n_names, p->n_columns);
    return BMX_OK;
}

static bmx_status make_model(const reading *r, bmx_model **model)
{
    bmx_parameters p = {
        .size = sizeof p,
        .weights = (const void *)r->arrays[WEIGHTS].values.bytes,
        .means = (const void *)r->arrays[MEANS].values.bytes,
        .spread = (const void *)r->arrays[r->seen[DF] ? SCALES : COVARIANCES].values.bytes,
        .reg_covar = (const void *)r->arrays[REG_COVAR].values.bytes,
        .unnormalized = r->flags[UNNORMALIZED],
        .noise_weight = r->seen[NOISE_WEIGHT] ? *(const double *)r->noise_weight.bytes : 0,
        .noise_box = (const void *)r->arrays[NOISE_BOX].values.bytes,
        .df = (const void *)r->arrays[DF].values.bytes,
        .fixed_df = r->flags[FIXED_DF],
        .loadings = (const void *)r->arrays[LOADINGS].values.bytes};
    BMX_TRY(find_shape(r, &p));
    BMX_OWNED const char **names = bmx_alloc(p.n_columns, sizeof *names);
    if (!names)
        return bmx_fail_memory("the column names");
    for (size_t c = 0; c < r->n_names; c++)
        names[c] = c == 0 ? r->names.bytes : strchr(names[c - 1], '\0') + 1;
    p.column_names = r->seen[COLUMNS] && !r->flags[STAND_INS] ? names : NULL;
    return bmx_model_create(&p, model);
}

bmx_status bmx_read_json_model(bmx_scanner *s, bmx_model **model)
{
    reading r = {0};
    bmx_status status = bmx_json_each(s, '{', read_member, &r);
    if (status == BMX_OK)
        status = bmx_scan_end(s);
    if (status == BMX_OK)
        status = make_model(&r, model);
    for (size_t member = 0; member < N_ARRAYS; member++)
        free(r.arrays[member].values.bytes);
    free(r.noise_weight.bytes);
    free(r.type.bytes);
    free(r.names.bytes);
    return status;
}

static void put_name(bmx_buffer *out, size_t member)
{
    bmx_append_text(out, member == COVARIANCE_TYPE ? "{\n  " : ",\n  ");
    bmx_json_put_string(out, MEMBERS[member]);
    bmx_append_text(out, ": ");
}

void bmx_write_json_model(const bmx_model *model, bmx_buffer *out)
{
    bmx_parameters p = {.size = sizeof p};
    bmx_model_parameters(model, &p);
    put_name(out, COVARIANCE_TYPE);
    bmx_json_put_string(out, model->form->name);
    put_name(out, COLUMNS);
    for (size_t c = 0; p.column_names && c < p.n_columns; c++) {
        bmx_append_text(out, c == 0 ? "[" : ", ");
        bmx_json_put_string(out, p.column_names[c]);
    }
    bmx_append_text(out, p.column_names ? "]" : "null");
    if (p.unnormalized) {
        put_name(out, UNNORMALIZED);
        bmx_append_text(out, "true");
    }
    if (p.fixed_df) {
        put_name(out, FIXED_DF);
        bmx_append_text(out, "true");
    }
    if (p.noise_box) {
        put_name(out, NOISE_WEIGHT);
        bmx_append_decimal(out, p.noise_weight, 17);
    }
    const double *arrays[N_ARRAYS] = {p.weights,
                                      p.means,
                                      p.df ? NULL : p.spread,
                                      p.df ? p.spread : NULL,
                                      p.reg_covar,
                                      p.noise_box,
                                      p.df,
                                      p.loadings};
    for (size_t member = 0; member < N_ARRAYS; member++) {
        if (!arrays[member])
            continue;
        const shape whole = shape_of(member, &p);
        put_name(out, member);
        bmx_json_put_numbers(out, arrays[member], whole.lengths);
    }
    bmx_append_text(out, "\n}\n");
}
