/* The forms that Kubernetes demands of names and addresses. NULL has none of them. */
#pragma once

#include "base/text.h"

bool is_dns_label(const char *text);     /* of a container or a volume */
bool is_service_name(const char *text);  /* the same, starting with a letter */
bool is_dns_subdomain(const char *text); /* of most objects */
bool is_label_key(const char *text);
bool is_label_value(const char *text);
bool is_variable_name(const char *text);
bool is_image_tag(const char *text); /* a digest may follow it */
bool is_ip_address(const char *text);
bool is_cidr(const char *text);

bool stays_inside(const char *path); /* it is relative, with no ".." */
