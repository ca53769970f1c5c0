/* One starting model. */
#ifndef BMX_MIXTURE_START_H
#define BMX_MIXTURE_START_H

#include "mixture/em/driver.h"
#include "mixture/init/centres.h"
#include "mixture/init/columns.h"

typedef struct {
    const bmx_form_entry *form;
    size_t k;
    bmx_seeding seeding;
    bmx_parameters given; /* all null if none is */
} bmx_start_plan;

enum { BMX_ALL_PARAMETERS = BMX_FREEZE_WEIGHTS | BMX_FREEZE_MEANS | BMX_FREEZE_COVARIANCES };

/* The BMX_FREEZE_ bits of those that are not null. */
unsigned bmx_given_parameters(const bmx_parameters *given);

/* Opens `em` on the starting model, which comes from the job's groups if it has any. The columns
 * must have been measured, unless all the parameters are given. It has no factors, unless their
 * loadings are. `em` arrives zeroed; close it whatever this returns. */
bmx_status bmx_start_em(bmx_em *em, const bmx_job *job, const bmx_m_step *m_step,
                        const bmx_columns *columns, const bmx_start_plan *plan);

#endif
