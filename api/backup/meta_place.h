/* Where br keeps a volume backup's backupmeta: at the spec's location, unless br.options override it. Pure. */
#pragma once

#include "api/backup/task.h"

/* With neither member, it is in a kind of storage that tidegate's code cannot read. */
typedef struct MetaPlace {
    S3Location s3;
    const char *folder; /* inside the Job's Pod */
} MetaPlace;

MetaPlace meta_place(const Task *task);

static inline bool meta_place_readable(MetaPlace place)
{
    return place.s3.present || place.folder;
}
