/* The CRDs that we ship, which are built into the program. */
#pragma once

#include "base/json/tree.h"

/* An object with each kind's schema under its name. It is parsed anew at each call. */
Json shipped_schemas(void);

/* The object with the schema's defaults filled in, as an API server stores it. */
Json with_schema_defaults(Json schema, Json object);
