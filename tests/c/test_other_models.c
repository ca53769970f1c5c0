/* Kaldi, Yael and JSON model files: round trips, every cut, corruptions and lying headers. */
#include <unistd.h>

#include "support.h"

static char path[] = "/tmp/bellmix-model-XXXXXX";

static int make_file(void **state)
{
    (void)state;
    return close(mkstemp(path));
}

static int remove_file(void **state)
{
    (void)state;
    return unlink(path);
}

/* Through a pipe, which is quick and shows that no reader seeks. */
static bmx_status load_bytes(const char *bytes, size_t size, bmx_model **model)
{
    int ends[2];
    char name[32];
    assert_true(pipe(ends) == 0 && write(ends[1], bytes, size) == (ssize_t)size);
    close(ends[1]);
    snprintf(name, sizeof name, "/dev/fd/%d", ends[0]);
    const bmx_status status = bmx_model_load(name, model);
    close(ends[0]);
    return status;
}

#define LOAD(literal, model) load_bytes(literal, sizeof(literal) - 1, model)

static bmx_model *sample_model(bmx_covariance covariance)
{
    bmx_parameters given = known_parameters();
    bmx_model *model = NULL;
    given.covariance = covariance;
    given.column_names = (const char *[]){"a\"\\\n", "größe"};
    const double matrices[] = {2, 1, 1, 2, 4, 0, 0, 0.25};
    if (covariance == BMX_FULL)
        given.spread = matrices;
    assert_ok(bmx_model_create(&given, &model));
    return model;
}

static void for_each_file(void (*check)(const bmx_model *model, char *bytes, size_t size))
{
    for (int format = BMX_MODEL_JSON; format <= BMX_MODEL_YAEL; format++) {
        for (int covariance = format == BMX_MODEL_YAEL; covariance <= BMX_DIAG; covariance++) {
            bmx_model *model = sample_model((bmx_covariance)covariance);
            assert_ok(bmx_model_save_as(model, path, (bmx_model_format)format));
            char bytes[1024] = "";
            FILE *file = fopen(path, "rb");
            const size_t size = fread(bytes, 1, sizeof bytes, file);
            fclose(file);
            check(model, bytes, size);
            bmx_model_free(model);
        }
    }
}

static void check_cuts(const bmx_model *model, char *bytes, size_t size)
{
    for (size_t kept = 0; kept <= size; kept++) {
        bmx_model *loaded = NULL;
        const bmx_status status = load_bytes(bytes, kept, &loaded);
        if (kept + strspn(bytes + kept, " \n") == size) {
            assert_ok(status);
            assert_same_model(loaded, model, 1e-6);
        } else {
            assert_refused(status, BMX_ERR_FORMAT, kept ? "cut short" : "empty");
            assert_null(loaded);
        }
        bmx_model_free(loaded);
    }
    bytes[size] = 'x';
    assert_refused(load_bytes(bytes, size + 1, &(bmx_model *){NULL}), BMX_ERR_FORMAT, "/dev/fd/");
}

static void only_whole_files_are_read(void **state)
{
    (void)state;
    for_each_file(check_cuts);
}

/* These formats have no checksum, so a change may give another model, but never a broken one. */
static void check_changes(const bmx_model *model, char *bytes, size_t size)
{
    (void)model;
    static const unsigned char changes[] = {0, '\n', '-', '[', ']', '\\', 0x7f, 0xff};
    for (size_t i = 0; i < size * COUNT(changes); i++) {
        char *byte = bytes + i / COUNT(changes);
        const char was = *byte;
        *byte = (char)changes[i % COUNT(changes)];
        bmx_model *loaded = NULL, *copy = NULL;
        const bmx_status status = load_bytes(bytes, size, &loaded);
        if (status == BMX_OK) {
            const bmx_parameters parameters = parameters_of(loaded);
            assert_ok(bmx_model_create(&parameters, &copy));
        } else {
            assert_refused(status, BMX_ERR_FORMAT, "/dev/fd/");
        }
        bmx_model_free(loaded);
        bmx_model_free(copy);
        *byte = was;
    }
}

static void changed_bytes_do_no_harm(void **state)
{
    (void)state;
    for_each_file(check_changes);
}

static void huge_claims_are_only_cut_files(void **state)
{
    (void)state;
    bmx_model *model = NULL;
    assert_refused(LOAD("\0\0\x10\0\0\0\x10\0", &model), BMX_ERR_FORMAT, "byte 8: cut short");
    assert_refused(LOAD("\xff\xff\xff\x7f\1\0\0\0", &model), BMX_ERR_FORMAT, "not a bellmix");
    assert_refused(LOAD("\0B<DiagGMM> <WEIGHTS> DV \4\xff\xff\xff\x7f", &model), BMX_ERR_FORMAT,
                   "the limit");
#define ONE_WEIGHT "\0B<FullGMM> <WEIGHTS> FV \4\1\0\0\0\0\0\x80\x3f<MEANS_INVCOVARS> "
    assert_refused(LOAD(ONE_WEIGHT "DM \4\xff\xff\xff\x7f\4\0\0\x10\0", &model), BMX_ERR_FORMAT,
                   "cut short");
    assert_refused(LOAD(ONE_WEIGHT
                        "FM \4\1\0\0\0\4\1\0\0\0\0\0\0\0<INV_COVARS> DP \4\xff\xff\xff\x7f",
                        &model),
                   BMX_ERR_FORMAT, "cut short");
}

static void old_and_typed_files_are_read(void **state)
{
    (void)state;
    const char *files[] = {
        "\xef\xbb\xbf\r\n<DiagGMMBegin> <WEIGHTS> [.25 .75]\r\n<MEANS_INVVARS> [0 0; .5 4]\r\n"
        "<INV_VARS> [\r\n1 1\r\n\r\n.25 4\r\n]<DiagGMMEnd>",
        "{\"notes\": [{\"a\": null}, true, \"]\"], \"means\": [[0,0],[2e0,1]], \"columns\": null,"
        "\"covariances\":[[1,1],[4,0.25]],\"weights\":[0.25,0.75],\"covariance_type\":\"diag\"}"};
    bmx_model *known = known_model();
    for (size_t f = 0; f < COUNT(files); f++) {
        bmx_model *model = NULL;
        assert_ok(load_bytes(files[f], strlen(files[f]), &model));
        assert_same_model(model, known, 0);
        bmx_model_free(model);
    }
    bmx_model_free(known);
}

static void faults_are_named(void **state)
{
    (void)state;
#define KALDI(weights, products, precisions)                                                       \
    "<DiagGMM> <WEIGHTS> [" weights "] <MEANS_INVVARS> [" products "] <INV_VARS> [" precisions     \
    "] </DiagGMM>"
#define JSON(more) "{\"covariance_type\": \"diag\", \"weights\": [1], \"means\": [[0]]" more "}"
    const char *cases[][2] = {
        {KALDI("1", "0\n0", "1"), "line 2: <MEANS_INVVARS> is 2 x 1, but the model is 1 x 1"},
        {KALDI("1", "0", "1 1"), "<INV_VARS> is 1 x 2"},
        {KALDI("1", "0", "-1"), "component 0 is not positive definite"},
        {KALDI("nan", "0", "1"), "weight of component 0 is nan"},
        {KALDI("1", "1e300", "1e-300"), "mean of component 0 is inf"},
        {KALDI("", "", ""), "at least one component"},
        {"<TransitionModel> <Topology>", "<FullGMM>, but found \"<TransitionModel>\""},
        {JSON(""), "has no \"covariances\""},
        {JSON(", \"covariances\": [1]"), "has the shape [1], but this diag model needs [1][1]"},
        {JSON(", \"covariances\": [[1], [1, 2]]"), "has 2 items, but the one before has 1"},
        {JSON(", \"covariances\": [[1], 1]"), "in \"covariances\", line 1: expected an array"},
        {JSON(", \"covariances\": [[[[1]]]]"), "expected a number"},
        {JSON(", \"covariances\": [[1]], \"columns\": []"), "has 0 names"},
        {JSON(", \"weights\": [1]"), "given twice"},
        {JSON(", \"columns\": [\"\\u0000\"]"), "no usable character"},
        {JSON(", \"columns\": [\"\\ud800\"]"), "no usable character"},
        {"\xff\xfe{", "UTF-16"},
    };
    for (size_t c = 0; c < COUNT(cases); c++)
        assert_refused(load_bytes(cases[c][0], strlen(cases[c][0]), &(bmx_model *){NULL}),
                       BMX_ERR_FORMAT, cases[c][1]);
    char deep[4096] = "{\"x\":";
    memset(deep + 5, '[', sizeof deep - 5);
    assert_refused(load_bytes(deep, sizeof deep, &(bmx_model *){NULL}), BMX_ERR_FORMAT, "nested");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_files_are_read),
        cmocka_unit_test(changed_bytes_do_no_harm),
        cmocka_unit_test(huge_claims_are_only_cut_files),
        cmocka_unit_test(old_and_typed_files_are_read),
        cmocka_unit_test(faults_are_named),
    };
    return cmocka_run_group_tests(tests, make_file, remove_file);
}
