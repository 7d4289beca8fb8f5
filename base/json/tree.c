#include "base/json/tree.h"

#include <inttypes.h>
#include <string.h>

static void free_with_arena(void *memory)
{
    (void)memory;
}

/* cJSON's hooks are process-wide, so they are set once, before any thread starts. */
__attribute__((constructor)) static void use_arenas(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){.malloc_fn = arena_alloc_unzeroed, .free_fn = free_with_arena});
}

cJSON *tree_object(const TreeMember *members)
{
    cJSON *object = cJSON_CreateObject();

    for (; members->key; members++)
        if (members->value)
            cJSON_AddItemToObjectCS(object, members->key, members->value);
    return object;
}

cJSON *tree_array(cJSON *const *items, size_t count)
{
    cJSON *array = cJSON_CreateArray();

    for (size_t i = 0; i < count; i++)
        tree_append(array, items[i]);
    return array;
}

cJSON *STR(const char *text)
{
    return text ? cJSON_CreateString(text) : NULL;
}

cJSON *STRF(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *text = text_vformat(format, arguments);
    va_end(arguments);
    return cJSON_CreateStringReference(text);
}

cJSON *INT(int64_t number)
{
    return cJSON_CreateRaw(text_format("%" PRId64, number));
}

cJSON *UINT(uint64_t number)
{
    return cJSON_CreateRaw(text_format("%" PRIu64, number));
}

cJSON *BOOL(bool value)
{
    return cJSON_CreateBool(value);
}

cJSON *FLAG(bool set)
{
    return set ? BOOL(true) : NULL;
}

cJSON *RAW(Json value)
{
    return value.at ? cJSON_CreateRaw(json_source(value)) : NULL;
}

/* cJSON's own parser would round numbers and cut strings at \u0000, and it writes a global on every call. */
cJSON *tree_from(Json value)
{
    switch (json_type(value)) {
    case JSON_ABSENT:
        return NULL;
    case JSON_NULL:
        return cJSON_CreateNull();
    case JSON_BOOL:
        return BOOL(json_true(value));
    case JSON_NUMBER:
        return RAW(value);
    case JSON_STRING:
        return cJSON_CreateStringReference(json_text(value));
    case JSON_ARRAY:
    case JSON_OBJECT:
        break;
    }
    cJSON *container = json_type(value) == JSON_OBJECT ? cJSON_CreateObject() : cJSON_CreateArray();
    JSON_EACH (member, value) {
        if (member.keyed)
            cJSON_AddItemToObjectCS(container, json_text(member.key), tree_from(member.value));
        else
            cJSON_AddItemToArray(container, tree_from(member.value));
    }
    return container;
}

cJSON *tree_from_pairs(Pairs pairs)
{
    cJSON *object = cJSON_CreateObject();

    EACH (pair, pairs)
        cJSON_AddItemToObject(object, pair->key, pair->value ? STR(pair->value) : cJSON_CreateNull());
    return object;
}

cJSON *tree_from_texts(Texts texts)
{
    cJSON *array = cJSON_CreateArray();

    EACH (text, texts)
        tree_append(array, STR(*text));
    return array;
}

/* cJSON_Duplicate() would share keys with the original, whose arena may end first. */
cJSON *tree_copy(const cJSON *tree)
{
    if (!cJSON_IsObject(tree) && !cJSON_IsArray(tree)) {
        cJSON *leaf = cJSON_Duplicate(tree, false);

        if (leaf)
            leaf->string = NULL;
        return leaf;
    }
    cJSON *copy = cJSON_IsObject(tree) ? cJSON_CreateObject() : cJSON_CreateArray();
    for (const cJSON *child = tree->child; child; child = child->next) {
        if (cJSON_IsObject(tree))
            cJSON_AddItemToObject(copy, child->string, tree_copy(child));
        else
            cJSON_AddItemToArray(copy, tree_copy(child));
    }
    return copy;
}

cJSON *tree_unless_empty(cJSON *container)
{
    return container && container->child ? container : NULL;
}

char *tree_print(const cJSON *tree)
{
    return tree ? cJSON_PrintBuffered(tree, 1024, false) : text_copy("null");
}

Json tree_json(const cJSON *tree)
{
    const char *text = tree ? tree_print(tree) : NULL;

    return (Json){text, text ? strlen(text) : 0};
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(cJSON *const *)a)->string, (*(cJSON *const *)b)->string);
}

static void sort_keys(cJSON *tree)
{
    LIST(cJSON *) members = {0};

    for (cJSON *child = tree->child; child; child = child->next) {
        sort_keys(child);
        if (cJSON_IsObject(tree))
            PUSH(members, child);
    }
    SORT(members, compare_keys);
    EACH (member, members)
        cJSON_AddItemToArray(tree, cJSON_DetachItemViaPointer(tree, *member));
}

char *tree_canonical(const cJSON *tree)
{
    cJSON *sorted = tree_copy(tree);

    if (sorted)
        sort_keys(sorted);
    return tree_print(sorted);
}

bool json_same(Json a, Json b)
{
    if (!json_present(a) || !json_present(b))
        return json_present(a) == json_present(b);
    if (json_identical(a, b))
        return true;
    /* Their trees could take a hundred times as much. */
    if (MOST(a.size, b.size) > 512 * KIB)
        return false;
    return strcmp(tree_canonical(tree_from(a)), tree_canonical(tree_from(b))) == 0;
}

cJSON *tree_path(const cJSON *object, const char *const *keys)
{
    cJSON *node = NULL;

    for (; *keys; object = node, keys++)
        node = cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, *keys) : NULL;
    return node;
}

const char *tree_text(const cJSON *node)
{
    return cJSON_GetStringValue(node);
}

int64_t tree_int(const cJSON *node)
{
    int64_t number = 0;

    if (cJSON_IsRaw(node))
        json_int((Json){node->valuestring, strlen(node->valuestring)}, &number);
    return number;
}

void tree_set(cJSON *object, const char *key, cJSON *value)
{
    if (!value)
        cJSON_DetachItemFromObjectCaseSensitive(object, key);
    else if (!TREE_AT(object, key))
        cJSON_AddItemToObject(object, key, value);
    else
        cJSON_ReplaceItemInObjectCaseSensitive(object, key, value);
}

cJSON *tree_branch(cJSON *object, const char *key)
{
    if (!cJSON_IsObject(TREE_AT(object, key)))
        tree_set(object, key, cJSON_CreateObject());
    return TREE_AT(object, key);
}

void tree_append(cJSON *array, cJSON *item)
{
    if (item)
        cJSON_AddItemToArray(array, item);
}

void tree_append_all(cJSON *array, Json items)
{
    JSON_EACH (item, items)
        tree_append(array, tree_from(item.value));
}

cJSON *tree_merge(cJSON *target, const cJSON *patch)
{
    if (!cJSON_IsObject(patch))
        return tree_copy(patch);
    if (!cJSON_IsObject(target))
        target = cJSON_CreateObject();
    for (const cJSON *change = patch->child; change; change = change->next) {
        cJSON *before = TREE_AT(target, change->string);
        cJSON *after = cJSON_IsNull(change) ? NULL : tree_merge(before, change);

        if (after != before)
            tree_set(target, change->string, after);
    }
    return target;
}

bool tree_covers(const cJSON *whole, const cJSON *part)
{
    const int type_bits = 0xFF;

    if (!whole || !part)
        return !part;
    if ((whole->type & type_bits) != (part->type & type_bits))
        return false;
    const cJSON *item = whole->child;
    for (const cJSON *wanted = part->child; wanted; wanted = wanted->next, item = item ? item->next : NULL)
        if (!tree_covers(cJSON_IsObject(part) ? TREE_AT(whole, wanted->string) : item, wanted))
            return false;
    return cJSON_IsArray(part) ? !item : text_equal(whole->valuestring, part->valuestring);
}

bool tree_equal(const cJSON *a, const cJSON *b)
{
    return tree_covers(a, b) && tree_covers(b, a);
}

cJSON *tree_diff(const cJSON *before, const cJSON *after)
{
    if (!cJSON_IsObject(before) || !cJSON_IsObject(after))
        return tree_equal(before, after) ? NULL : tree_copy(after);
    cJSON *patch = cJSON_CreateObject();
    for (const cJSON *old = before->child; old; old = old->next)
        if (!TREE_AT(after, old->string))
            cJSON_AddNullToObject(patch, old->string);
    for (const cJSON *member = after->child; member; member = member->next) {
        cJSON *change = tree_diff(TREE_AT(before, member->string), member);

        if (change)
            cJSON_AddItemToObject(patch, member->string, change);
    }
    return tree_unless_empty(patch);
}
