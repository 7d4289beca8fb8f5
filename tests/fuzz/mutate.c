/* Changing an input a little. The property test has only this; libFuzzer takes turns with its own. */
#include "tests/fuzz/targets.h"

#define ANY(array) (array)[dice_index(dice, COUNT(array))]

static Buf spliced(Buf input, size_t at, size_t removed, const char *bytes, size_t added)
{
    Buf out = {0};

    buf_add_bytes(&out, input.data, at);
    buf_add_bytes(&out, bytes, added);
    buf_add_bytes(&out, input.data + at + removed, input.size - at - removed);
    return out;
}

static Buf with_other_bytes(Dice *dice, Buf input, const char *donor)
{
    static const char marks[] = "0019-+.,:/\\\"'[]{}<>&%*= \n\t\0\x7f\xc3\xff";
    size_t at = dice_index(dice, input.size + 1), from = dice_index(dice, strlen(donor) + 1);
    size_t removed = dice_index(dice, LEAST(input.size - at, 3) + 1),
           taken = dice_index(dice, strnlen(donor + from, 24) + 1);

    switch (dice_index(dice, 8)) {
    case 0:
        return spliced(input, at, input.size - at, "", 0);
    case 1:
    case 2:
    case 3:
        return spliced(input, at, removed, donor + from, taken);
    default:
        return spliced(input, at, removed, &ANY(marks), 1);
    }
}

typedef struct Member {
    Json within, key, value; /* `within` is the key of the map that holds it */
} Member;
typedef LIST(Member) Members;

static void list_members(Json within, Json container, Members *out)
{
    JSON_EACH (walk, container) {
        PUSH(*out, (Member){within, walk.key, walk.value});
        list_members(walk.keyed ? walk.key : within, walk.value, out);
    }
}

static Members members_of(const char *text, size_t size)
{
    Members members = {0};
    Json whole;

    if (json_check(text, size, &whole, NULL))
        list_members((Json){0}, whole, &members);
    return members;
}

/* A member that the donor has in a map of that name, if there is one. */
static const Member *member_for(Dice *dice, Members donor, Json within)
{
    size_t start = dice_index(dice, donor.count), tried = 0;

    while (tried < donor.count && !json_identical(donor.items[(start + tried) % donor.count].within, within))
        tried++;
    return &donor.items[(start + tried) % donor.count];
}

static Buf with_other_value(Dice *dice, Buf input, const Member *member, Members donor)
{
    static const char *const extremes[] = {"null",
                                           "\"\"",
                                           "[]",
                                           "{}",
                                           "[null]",
                                           "[{}]",
                                           "true",
                                           "0",
                                           "-1",
                                           "2",
                                           "1e9",
                                           "2147483647",
                                           "-2147483648",
                                           "9223372036854775807",
                                           "-9223372036854775808",
                                           "\"\\u0000\\r\\n%s\"",
                                           "\"-\"",
                                           "\"9223372036854775807\"",
                                           "\"8Ei\""};
    const char *value = ANY(extremes);
    size_t at = (size_t)(member->value.at - input.data), size = member->value.size, choice = dice_index(dice, 8);

    if (json_type(member->value) == JSON_OBJECT && choice > 0) {
        const Member *graft = member_for(dice, donor, member->key);
        cJSON *map = tree_from(member->value);

        tree_set(map, text_or(json_text(graft->key), "a"),
                 choice == 1   ? NULL
                 : choice == 2 ? cJSON_CreateRaw(value)
                               : RAW(graft->value));
        value = tree_print(map);
    } else if (json_type(member->value) == JSON_STRING && choice > 3) {
        const char *text = json_text(member->value), *other = json_text(member_for(dice, donor, member->within)->value);

        value =
            tree_print(STR(with_other_bytes(dice, (Buf){(char *)text, strlen(text), 0}, text_or(other, text)).data));
    } else if (choice == 3) {
        value = json_source(member_for(dice, donor, member->within)->value);
    }
    return spliced(input, at, size, value, strlen(value));
}

Buf mutated(Dice *dice, Buf input, Texts seeds)
{
    const char *donor = seeds.items[dice_index(dice, seeds.count)];
    /* A long text that is broken anywhere shows little. */
    Members members = dice_index(dice, 3 + input.size / 256) ? members_of(input.data, input.size) : (Members){0};
    Members others = members.count ? members_of(donor, strlen(donor)) : members;

    if (members.count == 0)
        return with_other_bytes(dice, input, donor);
    return with_other_value(dice, input, &members.items[dice_index(dice, members.count)],
                            others.count ? others : members);
}
