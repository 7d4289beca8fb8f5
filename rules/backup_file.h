/* The webhook's judgement of a backupmeta, for those who have the file and no Restore. */
#pragma once

#include "rules/rules.h"

/* What any Restore of the file would be told, whatever its target. `location` only names it, and may be zero. */
Findings judge_backup_file(const BackupFile *file, const S3Location *location);
