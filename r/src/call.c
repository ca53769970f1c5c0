#include "call.h"

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>
#include <setjmp.h>
#include <string.h>

static const struct {
    const char *name;
    void (*task)(call *);
} TASKS[] = {
    {"forms", task_forms},
    {"nulls", task_nulls},
    {"fit", task_fit},
    {"select", task_select},
    {"evaluate", task_evaluate},
    {"summarize", task_summarize},
    {"summary_text", task_summary_text},
    {"sample", task_sample},
    {"load", task_load},
    {"save", task_save},
    {"colours", task_colours},
    {"telling_columns", task_telling_columns},
    {"limits", task_limits},
    {"panel", task_panel},
};

static SEXP look_for_interrupt(void *unused)
{
    (void)unused;
    R_CheckUserInterrupt();
    return R_NilValue;
}

static void catch_jump(void *landing, Rboolean jumping)
{
    if (jumping)
        longjmp(*(jmp_buf *)landing, 1);
}

/* R answers an interrupt by a jump, which must not pass through the library. It is stopped here,
 * the library is asked to cancel, and check() then sends it on. */
static int on_progress(const bmx_progress *progress, void *context)
{
    (void)progress;
    call *c = context;
    jmp_buf landing;
    if (setjmp(landing))
        c->interrupted = true;
    if (!c->interrupted)
        R_UnwindProtect(look_for_interrupt, NULL, catch_jump, &landing, c->jump);
    return c->interrupted;
}

void check(call *c, bmx_status status)
{
    if (c->interrupted)
        R_ContinueUnwind(c->jump);
    if (status != BMX_OK)
        Rf_eval(PROTECT(Rf_lang2(c->fail, Rf_mkString(bmx_last_error()))), R_BaseEnv);
}

static SEXP perform(void *context)
{
    call *c = context;
    c->task(c);
    return record_as_list(c->result);
}

static void release(void *context)
{
    call *c = context;
    bmx_model_free(c->model);
    bmx_model_free(c->twin);
    bmx_fit_report_free(c->report);
    bmx_selection_free(c->selection);
    bmx_drawing_free(c->drawing);
    bmx_summary_text_free(c->text);
}

static SEXP run(SEXP arguments)
{
    call c = {.arguments = arguments, .fail = member(arguments, "fail")};
    const char *name = string(arguments, "task");
    for (size_t i = 0; i < sizeof TASKS / sizeof *TASKS; i++)
        if (strcmp(name, TASKS[i].name) == 0)
            c.task = TASKS[i].task;
    if (!c.task)
        Rf_error("there is no task \"%s\"", name);

    c.result = PROTECT(new_record());
    c.jump = PROTECT(R_MakeUnwindCont());
    c.compute = (bmx_compute){.size = sizeof c.compute,
                              .n_threads = (size_t)number(arguments, "threads", 0),
                              .progress = on_progress,
                              .context = &c};
    SEXP result = R_ExecWithCleanup(perform, &c, release, &c);
    UNPROTECT(2);
    return result;
}

attribute_visible void R_init_bellmix(DllInfo *library)
{
    static const R_CallMethodDef routines[] = {{"run", (DL_FUNC)(void (*)(void))run, 1}, {0}};
    R_registerRoutines(library, NULL, routines, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
    R_forceSymbols(library, TRUE);
}
