{{- define "ebbtide.image" -}}
{{- $image := .Values.image | toString | trim -}}
{{- if not (regexMatch "^[A-Za-z0-9][A-Za-z0-9._/:@-]*$" $image) -}}
{{- fail (printf "image is %q; give a name such as registry.example.com/ebbtide" $image) -}}
{{- end -}}
{{- $image }}{{ if not (contains ":" (base $image)) }}:{{ .Chart.AppVersion }}{{ end -}}
{{- end -}}
