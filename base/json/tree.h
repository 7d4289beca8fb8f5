/*
 * Building and editing JSON, with cJSON. Trees live in the current arena and are never deleted.
 * cJSON's numbers are doubles, so here every number is a raw node that holds its digits.
 */
#pragma once

#include <cjson/cJSON.h>

#include "base/json/json.h"

typedef struct TreeMember {
    const char *key;
    cJSON *value;
} TreeMember;

/* An object or a list shaped like its manifest. A NULL value is left out. Keys are not copied. */
#define OBJ(...) tree_object((const TreeMember[]){__VA_ARGS__, {0}})
#define ARR(...) tree_array((cJSON *const[]){__VA_ARGS__}, sizeof((cJSON *const[]){__VA_ARGS__}) / sizeof(cJSON *))
cJSON *tree_object(const TreeMember *members);
cJSON *tree_array(cJSON *const *items, size_t count);

cJSON *STR(const char *text); /* NULL gives NULL */
cJSON *STRF(const char *format, ...) PRINTF_LIKE(1, 2);
cJSON *INT(int64_t number);
cJSON *UINT(uint64_t number);
cJSON *BOOL(bool value);
cJSON *FLAG(bool set);  /* false gives NULL */
cJSON *RAW(Json value); /* prints as it was written, and cannot be looked into; absent gives NULL */

cJSON *tree_from(Json value); /* absent gives NULL */
cJSON *tree_from_pairs(Pairs pairs);
cJSON *tree_from_texts(Texts texts);
cJSON *tree_copy(const cJSON *tree);
cJSON *tree_unless_empty(cJSON *container); /* NULL for {} and [] */

char *tree_print(const cJSON *tree); /* compact; NULL prints as null */
Json tree_json(const cJSON *tree);   /* NULL gives absent */

/* Printed with keys sorted, so that equal meanings give equal texts. */
char *tree_canonical(const cJSON *tree);

/* Equal byte for byte, which takes no tree to tell. */
static inline bool json_identical(Json a, Json b)
{
    return a.size == b.size && (a.size == 0 || a.at == b.at || memcmp(a.at, b.at, a.size) == 0);
}

/* Equal in meaning. Absent and null are alike. */
bool json_same(Json a, Json b);

cJSON *tree_path(const cJSON *object, const char *const *keys);
#define TREE_AT(object, ...) tree_path(object, (const char *const[]){__VA_ARGS__, NULL})
const char *tree_text(const cJSON *node); /* NULL unless it is a string */
int64_t tree_int(const cJSON *node);      /* 0 unless it is an integer */

/* Sets a member, or removes it when `value` is NULL. */
void tree_set(cJSON *object, const char *key, cJSON *value);

/* The member that is an object, made if it is missing. */
cJSON *tree_branch(cJSON *object, const char *key);

void tree_append(cJSON *array, cJSON *item); /* NULL adds nothing */
void tree_append_all(cJSON *array, Json items);

/* Applies a JSON merge patch (RFC 7386) to `target`, which may be NULL, and returns the result. */
cJSON *tree_merge(cJSON *target, const cJSON *patch);

/* The merge patch that turns one object into another, or NULL if they are equal. `before` may be NULL. */
cJSON *tree_diff(const cJSON *before, const cJSON *after);

bool tree_equal(const cJSON *a, const cJSON *b);

/* Whether `whole` has all that `part` has. Lists must be equally long. */
bool tree_covers(const cJSON *whole, const cJSON *part);
