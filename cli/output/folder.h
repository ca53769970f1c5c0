/* A folder with a model file for each group of rows. */
#ifndef CLI_OUTPUT_FOLDER_H
#define CLI_OUTPUT_FOLDER_H

#include "output/plan.h"

/* For before the rows are read: whether the path names a folder, or could. */
bool check_folder(const char *folder);

/* FOLDER/NAME.bmx, with %XX for each byte of the name that a file's name must not have, or that
 * would hide it. Different names give different paths. Free it. */
char *path_for_group(const char *folder, const char *name);

/* Makes the folder if it is not there, and checks each of the paths as the plan's model. */
bool prepare_folder(const char *folder, char *const *paths, size_t count, file_plan plan);

#endif
