#include "rules/policy.h"

#include "rules/rules.h"

static Setting setting_named(const char *name)
{
    static const char *const names[] = {[SET_DENY] = "deny", [SET_WARN] = "warn", [SET_OFF] = "off"};

    for (Setting setting = SET_DENY; setting <= SET_OFF; setting++)
        if (text_equal(name, names[setting]))
            return setting;
    return SET_DEFAULT;
}

Setting policy_setting(const Policy *policy, const char *rule_id)
{
    if (!policy)
        return SET_DEFAULT;
    Setting setting = policy->warn_only ? SET_WARN : SET_DEFAULT;

    EACH (item, policy->levels) {
        const char *rest = text_after(*item, rule_id);

        if (rest && *rest == '=')
            setting = setting_named(rest + 1);
    }
    return setting;
}

const char *policy_level_problem(const char *item)
{
    const char *equals = strchr(item, '=');

    if (!equals || setting_named(equals + 1) == SET_DEFAULT)
        return "must hold only ID=deny, ID=warn or ID=off";
    const char *id = text_slice(item, (size_t)(equals - item));
    return rule_named(id)
               ? NULL
               : text_format("must name a rule that `tidegate rules` lists, which \"%s\" is not", text_shorten(id, 80));
}
