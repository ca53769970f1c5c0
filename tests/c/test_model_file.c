/* The .bmx file, and the samples that keep each format version readable. */
#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support.h"

static char folder[] = "/tmp/bellmix-test-XXXXXX", path[64];

static int make_folder(void **state)
{
    (void)state;
    return !mkdtemp(folder) || snprintf(path, sizeof path, "%s/model.bmx", folder) < 0;
}

static int remove_folder(void **state)
{
    (void)state;
    unlink(path);
    return rmdir(folder);
}

static size_t read_file(const char *name, unsigned char *bytes, size_t most)
{
    FILE *file = fopen(name, "rb");
    assert_non_null(file);
    const size_t size = fread(bytes, 1, most, file);
    fclose(file);
    return size;
}

static void write_file(const unsigned char *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    fclose(file);
}

static void a_saved_model_scores_the_same_bits(void **state)
{
    (void)state;
    enum { N = 200 };
    double *data = known_rows(N), densities[2][N];
    const bmx_rows rows = rows_of(data, N, 2);
    for (bmx_covariance type = BMX_FULL; type <= BMX_SPHERICAL; type++) {
        bmx_fit_options options = options_for(3, type);
        options.column_names = (const char *[]){"", "a \"b\",\nc"};
        bmx_model *models[2] = {0};
        assert_ok(bmx_fit(&rows, &options, NULL, &models[0], NULL));
        assert_ok(bmx_model_save(models[0], path));
        assert_ok(bmx_model_load(path, &models[1]));
        assert_same_model(models[1], models[0], 0);
        const bmx_parameters loaded = parameters_of(models[1]);
        assert_string_equal(loaded.column_names[1], options.column_names[1]);
        assert_all_near(loaded.reg_covar, parameters_of(models[0]).reg_covar, 2, 0);
        for (size_t m = 0; m < 2; m++) {
            const bmx_outputs out = {.size = sizeof out, .log_density = densities[m]};
            assert_ok(bmx_evaluate(models[m], &rows, NULL, &out));
            bmx_model_free(models[m]);
        }
        assert_all_near(densities[1], densities[0], N, 0);
    }
    free(data);
}

static void the_version_1_model_opens(void **state)
{
    (void)state;
    bmx_model *model = NULL;
    assert_ok(bmx_model_load(PROJECT_DIR "/tests/samples/model-v1.bmx", &model));
    const bmx_parameters got = parameters_of(model), known = known_parameters();
    const double covariances[] = {2, 1, 1, 2, 4, 0, 0, 0.25}, reg[] = {1e-6, 2.5e-7};
    assert_true(got.covariance == BMX_FULL && got.n_components == 2 && got.n_columns == 2);
    assert_all_near(got.weights, known.weights, 2, 0);
    assert_all_near(got.means, known.means, 4, 0);
    assert_all_near(got.spread, covariances, 8, 0);
    assert_all_near(got.reg_covar, reg, 2, 0);
    assert_string_equal(got.column_names[0], "length");
    assert_string_equal(got.column_names[1], "größe");
    const bmx_rows rows = rows_of((double[]){1, 1}, 1, 2);
    double likelihood;
    assert_ok(bmx_log_likelihood(model, &rows, NULL, &likelihood, NULL));
    assert_near(likelihood, -2.105371, 1e-6);
    bmx_model_free(model);
}

/* Rows (0, 0) and (4, 2), weighing 3 and 1, about the centre (0, 0). */
static void the_version_1_statistics_open(void **state)
{
    (void)state;
    unsigned char bytes[256];
    const size_t size = read_file(PROJECT_DIR "/tests/samples/stats-v1.bin", bytes, sizeof bytes);
    bmx_parameters given = known_parameters();
    given.n_components = 1;
    given.weights = (double[]){1};
    bmx_stats *stats = NULL;
    bmx_model *model = NULL, *next = NULL;
    assert_ok(bmx_stats_deserialize(bytes, size, &stats));
    assert_ok(bmx_model_create(&given, &model));
    const bmx_update_options exact = {.size = sizeof exact};
    assert_ok(bmx_update(model, stats, &exact, NULL, &next, NULL));
    const double means[] = {1, 0.5}, variances[] = {3, 0.75};
    assert_all_near(parameters_of(next).means, means, 2, 0);
    assert_all_near(parameters_of(next).spread, variances, 2, 0);
    bmx_stats_free(stats);
    bmx_model_free(model);
    bmx_model_free(next);
}

static void every_cut_and_every_changed_byte_is_refused(void **state)
{
    (void)state;
    unsigned char bytes[512] = {0};
    const size_t size = read_file(PROJECT_DIR "/tests/samples/model-v1.bmx", bytes, sizeof bytes);
    bmx_model *model = NULL;
    for (size_t i = 0; i < size; i++) {
        write_file(bytes, i);
        assert_refused(bmx_model_load(path, &model), BMX_ERR_FORMAT, i ? "cut short" : "empty");
        bytes[i] ^= 0x40;
        write_file(bytes, size);
        assert_refused(bmx_model_load(path, &model), BMX_ERR_FORMAT, path);
        bytes[i] ^= 0x40;
    }
    write_file(bytes, size + 1);
    assert_refused(bmx_model_load(path, &model), BMX_ERR_FORMAT, "goes on past");
    assert_refused(bmx_model_load(folder, &model), BMX_ERR_IO, folder);
    assert_null(model);
}

static void a_failed_save_keeps_the_old_file(void **state)
{
    (void)state;
    unsigned char kept[8];
    write_file((const unsigned char *)"old", 3);
    bmx_model *model = known_model();
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
    const bmx_status status = bmx_model_save(model, path);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_refused(status, BMX_ERR_IO, path);
    assert_int_equal(read_file(path, kept, sizeof kept), 3);
    size_t entries = 0;
    DIR *listing = opendir(folder);
    while (listing && readdir(listing))
        entries++;
    assert_true(listing && closedir(listing) == 0);
    assert_int_equal(entries, 3); /* with . and .. */
    bmx_model_free(model);
}

static void the_name_picks_the_format(void **state)
{
    (void)state;
    char name[64];
    unsigned char first = 0;
    snprintf(name, sizeof name, "%s/model.json", folder);
    bmx_model *model = known_model();
    assert_ok(bmx_model_save(model, name));
    read_file(name, &first, 1);
    assert_int_equal(first, '{');
    assert_ok(bmx_replace_file(name, NULL, 0));
    assert_int_equal(read_file(name, &first, 1), 0);
    assert_refused(bmx_replace_file(name, NULL, 1), BMX_ERR_ARGUMENT, "null");
    unlink(name);
    bmx_model_free(model);
}

static void links_owner_and_mode_are_kept(void **state)
{
    (void)state;
    char link[64];
    snprintf(link, sizeof link, "%s/link", folder);
    unlink(path);
    assert_int_equal(symlink("model.bmx", link), 0);
    assert_ok(bmx_replace_file(link, "one", 3));
    assert_int_equal(chmod(path, 0640), 0);
    const uid_t owner = chown(path, 12345, 12345) == 0 ? 12345 : getuid();
    assert_ok(bmx_replace_file(link, "four", 4));
    struct stat facts;
    assert_true(lstat(link, &facts) == 0 && S_ISLNK(facts.st_mode));
    assert_true(stat(path, &facts) == 0 && facts.st_size == 4);
    assert_true((facts.st_mode & 0777) == 0640 && facts.st_uid == owner);

    assert_int_equal(chmod(path, 0444), 0);
    assert_refused(bmx_replace_file(link, "", 0), BMX_ERR_IO, "Permission denied");
    assert_true(stat(path, &facts) == 0 && facts.st_size == 4);
    unlink(path);
    assert_int_equal(symlink("link", path), 0);
    assert_refused(bmx_replace_file(link, "", 0), BMX_ERR_IO, "symbolic links");
    unlink(path);
    unlink(link);
}

static void an_open_descriptor_is_written_to(void **state)
{
    (void)state;
    write_file((const unsigned char *)"old", 3);
    FILE *file = fopen(path, "ab");
    assert_non_null(file);
    char name[32];
    snprintf(name, sizeof name, "/dev/fd/%d", fileno(file));
    assert_ok(bmx_replace_file(name, "new", 3));
    fclose(file);
    unsigned char bytes[8];
    assert_int_equal(read_file(path, bytes, sizeof bytes), 6);
    assert_memory_equal(bytes, "oldnew", 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_model_scores_the_same_bits),
        cmocka_unit_test(the_version_1_model_opens),
        cmocka_unit_test(the_version_1_statistics_open),
        cmocka_unit_test(every_cut_and_every_changed_byte_is_refused),
        cmocka_unit_test(a_failed_save_keeps_the_old_file),
        cmocka_unit_test(the_name_picks_the_format),
        cmocka_unit_test(links_owner_and_mode_are_kept),
        cmocka_unit_test(an_open_descriptor_is_written_to),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
