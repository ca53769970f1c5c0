/* fit --by: a separate fit for each group of rows. */
#ifndef CLI_FIT_GROUPS_H
#define CLI_FIT_GROUPS_H

#include "output/plan.h"
#include "rows/dataset.h"

/* Fits, saves in the folder unless that is null, and prints. `plan` has the inputs. False if any
 * group's fit failed, though the others have then been saved and printed. Reorders the rows. */
bool fit_groups(dataset *data, const bmx_fit_options *options, const bmx_compute *compute,
                file_plan plan, const char *folder, bool json);

#endif
