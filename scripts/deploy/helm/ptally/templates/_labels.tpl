{{- define "ptally.labels" -}}
app.kubernetes.io/name: ptally
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}
