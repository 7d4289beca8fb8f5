#include "api/component.h"

#include <string.h>

const Component components[COMPONENT_COUNT] = {
    [PD] = {"pd", "PD", "pingcap/pd", 2379, .holds_data = true, .fails_over = true},
    [TIKV] = {"tikv", "TiKV", "pingcap/tikv", 20180, .has_stores = true, .holds_data = true, .fails_over = true},
    [TIDB] = {"tidb", "TiDB", "pingcap/tidb", 10080, .fails_over = true},
    [TIFLASH] = {"tiflash", "TiFlash", "pingcap/tiflash", 20292, .has_stores = true, .holds_data = true,
                 .fails_over = true},
    [TICDC] = {"ticdc", "TiCDC", "pingcap/ticdc", .status_port = 8301},
    [TIPROXY] = {"tiproxy", "TiProxy", "pingcap/tiproxy", .status_port = 3080},
};

bool component_named(const char *name, ComponentId *out)
{
    EACH_COMPONENT (id) {
        if (text_equal(components[id].name, name)) {
            *out = id;
            return true;
        }
    }
    return false;
}

int ordinal_of(const char *name)
{
    const char *dash = name ? strrchr(name, '-') : NULL;
    uint64_t ordinal;

    return dash && text_to_uint(dash + 1, INT32_MAX, &ordinal) ? (int)ordinal : -1;
}
