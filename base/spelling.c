#include "base/spelling.h"

#include <ctype.h>
#include <string.h>

enum { NAME_LIMIT = 100 };

size_t spelling_distance(const char *a, const char *b)
{
    uint8_t cost[NAME_LIMIT][NAME_LIMIT];
    size_t rows = strlen(a), columns = strlen(b);

    if (MOST(rows, columns) >= NAME_LIMIT)
        return SIZE_MAX;
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            int best = cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));
            best = LEAST(best, LEAST(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = LEAST(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[rows][columns];
}
