/*
 * A stand-in for Amazon's token service, inside the sandbox. It trades a service account's token for temporary
 * credentials that the sandbox's MinIO issued, and that MinIO accepts only with their session token. It reads the
 * token's audience and subject, and does not check its signature.
 */
#pragma once

#include "tests/sandbox/harness/harness.h"

/* Of the Service range: tidegate's Pods have a loopback of their own. */
#define TOKEN_SERVICE_ADDRESS "10.96.0.8"
#define TOKEN_SERVICE "http://" TOKEN_SERVICE_ADDRESS ":9100"
#define TOKEN_AUDIENCE "sts.amazonaws.com"

/* A role's name follows. It trusts the service accounts of the same name, and no others. */
#define ROLE_PREFIX "arn:aws:iam::111122223333:role/"

/* What EKS adds to a Pod whose service account has a role, as for json_literal(). It takes the role's name. */
#define IDENTITY_VARIABLES                                                 \
    "{'name':'AWS_ROLE_ARN','value':'" ROLE_PREFIX "%s'},"                 \
    "{'name':'AWS_WEB_IDENTITY_TOKEN_FILE','value':'/var/run/aws/token'}," \
    "{'name':'AWS_ENDPOINT_URL_STS','value':'" TOKEN_SERVICE "'},"         \
    "{'name':'AWS_ENDPOINT_URL_S3','value':'" MINIO_ENDPOINT "'}"
#define IDENTITY_VOLUME \
    "{'name':'aws','projected':{'sources':[{'serviceAccountToken':{'audience':'" TOKEN_AUDIENCE "','path':'token'}}]}}"
#define IDENTITY_MOUNT "{'name':'aws','mountPath':'/var/run/aws'}"

void token_service_start(void); /* once MinIO runs */
void token_service_stop(void);
int token_service_grants(void);
