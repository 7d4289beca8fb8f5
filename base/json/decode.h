/*
 * JSON into structs, by a table of fields. Unknown members are skipped and null counts as absent.
 * All that is kept is copied into the current arena, so the struct outlives the text.
 */
#pragma once

#include "base/clock.h"
#include "base/json/json.h"

/* For fields where absent differs from zero. */
typedef struct MaybeInt {
    bool set;
    int64_t value;
} MaybeInt;

typedef struct MaybeBool {
    bool set, value;
} MaybeBool;

static inline int64_t int_or(MaybeInt maybe, int64_t otherwise)
{
    return maybe.set ? maybe.value : otherwise;
}

static inline bool bool_or(MaybeBool maybe, bool otherwise)
{
    return maybe.set ? maybe.value : otherwise;
}

/* A value that could not be read: "spec.tikv.replicas", "must be a whole number, not a string". */
typedef struct Fault {
    const char *path, *problem;
} Fault;
typedef LIST(Fault) Faults;

typedef enum FieldType {
    FIELD_TEXT,       /* const char *, NULL when absent */
    FIELD_TEXTS,      /* Texts */
    FIELD_PAIRS,      /* Pairs, from a map of strings */
    FIELD_INT,        /* int64_t */
    FIELD_ID,         /* uint64_t, from a number or a string of digits */
    FIELD_BOOL,       /* bool */
    FIELD_MAYBE_INT,  /* MaybeInt */
    FIELD_MAYBE_BOOL, /* MaybeBool */
    FIELD_TIME,       /* Millis, from RFC 3339 */
    FIELD_JSON,       /* Json of any type */
    FIELD_JSON_MAP,   /* Json that must be an object */
    FIELD_JSON_LIST,  /* Json that must be an array */
    FIELD_CUSTOM,
    FIELD_STRUCT,
    FIELD_LIST,    /* LIST of structs, from an array */
    FIELD_MAP,     /* LIST of structs, from an object; the key goes in each struct's first member, a const char * */
    FIELD_EMBED,   /* a struct whose members sit in the same JSON object */
    FIELD_SOURCE,  /* Json: the whole object that this table reads */
    FIELD_PRESENT, /* bool: that object was there */
} FieldType;

/* Reads a present value into `out`. Returns NULL, or what is wrong with it. */
typedef const char *FieldReader(Json value, void *out);

/* The macros below make the rows, and a table ends with END_FIELDS. A row is small, since tables are searched often. */
typedef struct Field {
    const char *name;
    uint32_t name_size;
    FieldType type;
    uint32_t offset, item_size;
    union {
        const struct Field *fields;
        FieldReader *read; /* of a FIELD_CUSTOM */
    };
} Field;

// clang-format off
#define NAMED(key) .name = (key), .name_size = sizeof("" key) - 1
#define FIELD(key, kind, Type, member) {NAMED(key), .type = FIELD_##kind, .offset = offsetof(Type, member)}
#define CUSTOM(key, reader, Type, member) \
    {NAMED(key), .type = FIELD_CUSTOM, .offset = offsetof(Type, member), .read = (reader)}
#define STRUCT(key, table, Type, member) \
    {NAMED(key), .type = FIELD_STRUCT, .offset = offsetof(Type, member), .fields = (table)}
/* A STRUCT that decode_beside() may copy. Its first member is its SOURCE, and it is not within a list or map. */
#define SHARED(key, table, Type, member) \
    {NAMED(key), .type = FIELD_STRUCT, .offset = offsetof(Type, member), .fields = (table), \
     .item_size = sizeof(((Type *)0)->member)}
#define ITEMS(key, kind, table, Type, member) \
    {NAMED(key), .type = FIELD_##kind, .offset = offsetof(Type, member), .fields = (table), \
     .item_size = sizeof(*((Type *)0)->member.items)}
#define EMBED(table, Type, member) \
    {NAMED(""), .type = FIELD_EMBED, .offset = offsetof(Type, member), .fields = (table)}
#define SOURCE(Type, member) FIELD("", SOURCE, Type, member)
#define PRESENT(Type, member) FIELD("", PRESENT, Type, member)
#define END_FIELDS {0}

/* A nested JSON object whose members go into the same struct. */
#define WITHIN(key, ...) {NAMED(key), .type = FIELD_STRUCT, .fields = (const Field[]){__VA_ARGS__, END_FIELDS}}
// clang-format on

enum { DECODE_FAULT_LIMIT = 50 };

/* A longer list or map is a fault, and only its start is kept. Pairs are searched one by one, so they get fewer. */
enum { DECODE_ITEM_LIMIT = 20000, DECODE_PAIR_LIMIT = 2000 };

/*
 * Fills `out`, which starts zeroed. A faulty field stays zero and the rest is still read.
 * Returns false if there was any fault; the first DECODE_FAULT_LIMIT are added to `faults` unless it is NULL.
 */
bool decode(Json object, const Field *fields, void *out, Faults *faults);

/*
 * The same, but the struct's JSON members point into the text, which must outlive it. A SHARED member whose text is
 * that of `twin` is copied from there. `twin` is NULL, or was read without a fault and has not been changed since.
 */
bool decode_beside(const void *twin, Json object, const Field *fields, void *out, Faults *faults);

/* Like decode(), for a caller that wants only the first fault. */
bool decode_or_fail(Json object, const Field *fields, void *out, Error *err);

/* The object without the members that the table does not read. It decodes to the same struct. */
Json decode_trim(Json object, const Field *fields);
