/* A column of classes, as the numbers of components. */
#ifndef CLI_LABELS_H
#define CLI_LABELS_H

#include "input/input.h"

/* Starts as all zero. */
typedef struct {
    int64_t *labels; /* of each row; -1 if unknown */
    char **names;    /* of each class */
    size_t n_rows, n_classes, rows_capacity, classes_capacity;
    bool for_picture; /* -1 is then a class like any other */
} labelling;

/* Adds the latest block's rows, from its one kept column. There may be `most` classes. */
bool labelling_add(labelling *l, const input *in, size_t most);

/* Puts the classes in order, by value if all are numbers, and renumbers these labels. */
void labelling_sort(labelling *l, int64_t *labels, size_t count);

/* Does that for its own labels, and says which components the classes have become. */
void labelling_finish(labelling *l);

void labelling_free(labelling *l);

#endif
