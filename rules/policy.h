/* The levels that an installation gives the rules. They affect admission only, never the reconciler's gates. */
#pragma once

#include "base/text.h"

/* Zero leaves each rule at its own level. */
typedef struct Policy {
    bool warn_only; /* for every rule that `levels` does not name */
    Texts levels;   /* "<rule-id>=deny|warn|off"; the last for a rule counts */
} Policy;

typedef enum Setting { SET_DEFAULT, SET_DENY, SET_WARN, SET_OFF } Setting;

Setting policy_setting(const Policy *policy, const char *rule_id); /* `policy` may be NULL */

/* NULL, or what is wrong with an item of Policy.levels. */
const char *policy_level_problem(const char *item);
