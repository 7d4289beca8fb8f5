/* PD's list of regions, a page at a time and in the order of their keys. It does no I/O. */
#pragma once

#include "tidb/pd.h"

enum { REGIONS_IN_A_PAGE = 2048 };

typedef struct PdRegion {
    uint64_t id;
    const char *start_key, *end_key; /* in hexadecimal. The last region's end is "" */
    Ids voters;                      /* stores. One that is being promoted or demoted counts */
} PdRegion;

typedef struct RegionPage {
    bool asked;
    const char *problem; /* why it has no region */
    LIST(PdRegion) regions;
} RegionPage;

HttpCall regions_query(const char *origin, const char *from_key); /* from the region that holds this key */
RegionPage regions_read(const HttpCall *call);
