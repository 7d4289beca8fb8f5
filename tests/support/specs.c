#include "tests/support/specs.h"

cJSON *plain_spec(const char *changes)
{
    cJSON *spec = tree_from(json_literal(
        "{'version': 'v8.5.1', 'configUpdateStrategy': 'RollingUpdate',"
        " 'pd': {'replicas': 3, 'requests': {'storage': '10Gi'}},"
        " 'tikv': {'replicas': 3, 'requests': {'storage': '100Gi'}},"
        " 'tidb': {'replicas': 2, 'service': {}},"
        " 'tiflash': {'replicas': 1, 'storageClaims': [{'resources': {'requests': {'storage': '100Gi'}}}]},"
        " 'ticdc': {'replicas': 2}, 'tiproxy': {'replicas': 2}}"));

    return changes ? tree_merge(spec, tree_from(json_literal("%s", changes))) : spec;
}

const TidbCluster *cluster_with(const cJSON *spec)
{
    cJSON *meta = OBJ({"name", STR("db")}, {"namespace", STR("shop")}, {"uid", STR("uid")});

    return kind_decode(&cluster_kind, tree_json(OBJ({"metadata", meta}, {"spec", tree_copy(spec)})));
}
