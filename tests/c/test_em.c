/* The EM driver's seams, from inside: accelerators, another M-step, and another covariance form. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "mixture/em/accelerate.h"
#include "mixture/m_step/max_likelihood.h"

enum { N = 4000 };

static double values[N];
static const double NO_REG[1];
static bmx_job job;

static bmx_model *two_normals(double weight, double mean, double variance)
{
    const bmx_parameters parameters = {.size = sizeof parameters,
                                       .covariance = BMX_DIAG,
                                       .n_components = 2,
                                       .n_columns = 1,
                                       .weights = (double[]){1 - weight, weight},
                                       .means = (double[]){0, mean},
                                       .spread = (double[]){1, variance}};
    bmx_model *model = NULL;
    assert_int_equal(bmx_model_create(&parameters, &model), BMX_OK);
    return model;
}

/* Two groups that overlap, on which plain EM crawls. */
static int open_rows(void **state)
{
    (void)state;
    bmx_model *truth = two_normals(0.3, 2, 1);
    const bmx_rows rows = {.size = sizeof rows, .data = values, .n_rows = N, .n_columns = 1};
    const bool failed = bmx_sample(truth, 1, 0, N, values, NULL) ||
                        bmx_job_init(&job, &rows, NULL, 1) || bmx_job_open(&job, true);
    bmx_model_free(truth);
    return failed;
}

static int close_rows(void **state)
{
    (void)state;
    bmx_job_close(&job);
    return 0;
}

static bmx_status never_falls(void *context, const bmx_em *em, bmx_event event)
{
    (void)event;
    double *highest = context;
    assert_true(em->course.objective >= *highest - 1e-14);
    *highest = em->course.objective;
    return BMX_OK;
}

static void run(bmx_em *em, const bmx_m_step *m_step, bmx_model *model,
                bmx_accelerator *accelerator)
{
    const bmx_observer observer = {never_falls, &(double){-INFINITY}};
    assert_int_equal(bmx_em_open(em, &job, m_step, model), BMX_OK);
    assert_int_equal(bmx_em_run(em, (bmx_stopping){100000, .tol = 1e-13}, accelerator, &observer),
                     BMX_OK);
    assert_true(em->course.converged);
}

static void accelerators_reach_the_same_optimum_sooner(void **state)
{
    (void)state;
    const bmx_m_step m_step = bmx_max_likelihood((bmx_reg){.added = NO_REG}, 0);
    bmx_em plain, fast;
    run(&plain, &m_step, two_normals(0.6, 1, 2), NULL);
    for (int i = 0; i < 2; i++) {
        bmx_acceleration a;
        assert_int_equal(bmx_acceleration_open(&a, plain.model, 0), BMX_OK);
        a.accelerator = i ? bmx_momentum : bmx_squarem;
        run(&fast, &m_step, two_normals(0.6, 1, 2), &a.accelerator);
        assert_true(5 * fast.course.n_iter < plain.course.n_iter);
        assert_true(fabs(fast.course.objective - plain.course.objective) < 1e-10);
        assert_true(fabs(fast.model->means[1] - plain.model->means[1]) < 1e-3);
        bmx_acceleration_close(&a);
        bmx_em_close(&fast);
    }
    bmx_em_close(&plain);
}

/* Means of 5 - 4 c^t have r = 4 (1 - c) and v = -4 (1 - c)^2, so a = 1 / (1 - c), and the candidate
 * is the limit, 5. */
static void squarem_finds_the_limit_of_a_geometric_series(void **state)
{
    (void)state;
    const double c = 0.9;
    const bmx_m_step m_step = bmx_max_likelihood((bmx_reg){.added = NO_REG}, 0);
    bmx_em em = {&(bmx_job){.n_positive = 100}, &m_step, .spare = two_normals(0.5, 0, 1)};
    bmx_acceleration squarem;
    assert_int_equal(bmx_acceleration_open(&squarem, em.spare, 100), BMX_OK);
    for (int t = 0; t < 3; t++) {
        bmx_model_free(em.model);
        em.model = two_normals(0.5, 5 - 4 * pow(c, t), 1);
        bool proposes = false;
        assert_int_equal(squarem.accelerator.propose(&squarem.accelerator, &em, &proposes), BMX_OK);
        assert_int_equal(proposes, t == 2);
    }
    assert_true(fabs(em.spare->means[1] - 5) < 1e-12);
    bmx_acceleration_close(&squarem);
    bmx_em_close(&em);
}

static bmx_status propose_nonsense(bmx_accelerator *self, bmx_em *em, bool *proposes)
{
    (void)self;
    bmx_model_assign(em->spare, em->model);
    em->spare->means[0] += 3;
    *proposes = em->course.n_iter % 2;
    return BMX_OK;
}

static void expect_refusal(bmx_accelerator *self, bool accepted)
{
    (void)self;
    assert_false(accepted);
}

static void a_bad_candidate_is_undone(void **state)
{
    (void)state;
    const bmx_m_step m_step = bmx_max_likelihood((bmx_reg){.added = NO_REG}, 0);
    bmx_em plain, misled;
    run(&plain, &m_step, two_normals(0.3, 2, 1), NULL);
    run(&misled, &m_step, two_normals(0.3, 2, 1),
        &(bmx_accelerator){propose_nonsense, expect_refusal});
    assert_memory_equal(misled.model->means, plain.model->means, 2 * sizeof(double));
    bmx_em_close(&plain);
    bmx_em_close(&misled);
}

/* With one column, equal diagonals are the tied form. */
static void a_form_is_a_constraint(void **state)
{
    (void)state;
    const bmx_m_step m_step = bmx_max_likelihood((bmx_reg){.added = NO_REG}, 0);
    const bmx_parameters parameters = {
        sizeof parameters,      BMX_TIED, 2, 1, (double[]){0.5, 0.5}, (double[]){0, 1},
        .spread = (double[]){1}};
    bmx_model *ours = two_normals(0.5, 1, 1), *theirs = NULL;
    ours->form = bmx_find_form(BMX_EEI);
    assert_int_equal(bmx_model_create(&parameters, &theirs), BMX_OK);
    bmx_em constrained, tied;
    run(&constrained, &m_step, ours, NULL);
    run(&tied, &m_step, theirs, NULL);
    assert_true(fabs(constrained.model->covariances[1] - tied.model->covariances[0]) < 1e-6);
    assert_true(fabs(constrained.course.objective - tied.course.objective) < 1e-11);
    bmx_em_close(&constrained);
    bmx_em_close(&tied);
}

static bmx_status keep_equal_weights(const bmx_m_step *self, bmx_step *step)
{
    const bmx_status status = bmx_maximize_likelihood(self, step);
    step->next->weights[0] = step->next->weights[1] = 0.5;
    bmx_model_derive(step->next);
    return status;
}

static void an_m_step_is_a_function(void **state)
{
    (void)state;
    const bmx_m_step ours = {.estimate = keep_equal_weights, .reg.added = NO_REG};
    const bmx_m_step frozen = bmx_max_likelihood(ours.reg, BMX_FREEZE_WEIGHTS);
    bmx_em a, b;
    run(&a, &ours, two_normals(0.5, 1, 1), NULL);
    run(&b, &frozen, two_normals(0.5, 1, 1), NULL);
    assert_memory_equal(a.model->means, b.model->means, 2 * sizeof(double));
    bmx_em_close(&a);
    bmx_em_close(&b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accelerators_reach_the_same_optimum_sooner),
        cmocka_unit_test(squarem_finds_the_limit_of_a_geometric_series),
        cmocka_unit_test(a_bad_candidate_is_undone),
        cmocka_unit_test(a_form_is_a_constraint),
        cmocka_unit_test(an_m_step_is_a_function),
    };
    return cmocka_run_group_tests(tests, open_rows, close_rows);
}
