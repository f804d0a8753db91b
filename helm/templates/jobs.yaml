{{ include "stackroom.job" (list . "migrate" (list "stackroom" "migrate")) }}
---
{{ include "stackroom.job" (list . "deploy" (list "stackroom" "deploy" (print "--pool=" .Values.prefect.pool))) }}
