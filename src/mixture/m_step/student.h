/* What the M-step adds for Student's t (McLachlan and Peel, 2000). */
#ifndef BMX_MIXTURE_STUDENT_H
#define BMX_MIXTURE_STUDENT_H

#include "mixture/m_step/m_step.h"

/* Estimates lie within these. */
#define BMX_LEAST_DF 1.0
#define BMX_MOST_DF 1000.0

/* Gives step->next its degrees of freedom, if the model has any. */
void bmx_estimate_df(const bmx_step *step);

/* Sets the latent sums that the model expects of rows with the counts in `sums`. */
void bmx_recall_student_sums(const bmx_model *model, const bmx_sums *sums);

#endif
