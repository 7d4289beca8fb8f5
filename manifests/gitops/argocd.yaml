# Health checks for Argo CD:  kubectl -n argocd patch configmap argocd-cm --patch-file argocd.yaml
data:
  resource.customizations.health.pingcap.com_TidbCluster: |
    local conditions = {}
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function is(type, status)
      return conditions[type] ~= nil and conditions[type].status == status
    end
    local function say(status, type)
      return {status = status, message = conditions[type] and conditions[type].message or ""}
    end
    if obj.spec.paused then return {status = "Suspended", message = "spec.paused is true"} end
    if is("Blocked", "True") then
      return say(conditions.Blocked.reason == "Canary" and "Suspended" or "Degraded", "Blocked")
    end
    if is("Restored", "False") and conditions.Restored.reason == "RestoreFailed" then return say("Degraded", "Restored") end
    if is("Progressing", "True") and conditions.Progressing.reason == "OutsideWindow" then return say("Suspended", "Progressing") end
    if is("PendingRestart", "True") then return say("Progressing", "PendingRestart") end
    if is("RolledOut", "False") then return say("Progressing", "Progressing") end
    if is("Restored", "False") then return say("Progressing", "Restored") end
    return say(is("Ready", "True") and "Healthy" or "Progressing", "Ready")
  resource.customizations.health.pingcap.com_Backup: &task |
    local held = {}
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.status == "True" then held[condition.type] = condition end
    end
    local failure = held.Failed or held.Invalid
    if failure then return {status = "Degraded", message = failure.message or ""} end
    local phase = obj.status and obj.status.phase or ""
    local log_rests = obj.spec.backupMode == "log" and (phase == "Running" or phase == "Paused" or phase == "Stopped")
    return {status = (held.Complete or log_rests) and "Healthy" or "Progressing", message = phase}
  resource.customizations.health.pingcap.com_Restore: *task
