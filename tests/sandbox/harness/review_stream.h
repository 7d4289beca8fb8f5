/* Dry runs through the hook that fails closed, by way of the API server. */
#pragma once

#include <stddef.h>

const char *review_problem(void); /* makes one. NULL when it is admitted */

/* Makes them back to back, on threads of their own. Returns once some are admitted. */
void start_reviews(size_t callers);
void await_reviews(int count); /* until that many more have been admitted, or one has failed */
void end_reviews(void);        /* fails the test if any was not admitted */
