apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "ptally.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "ptally.labels" . | nindent 6 }}
  {{- with .Values.updateStrategy }}
  updateStrategy: {{- toYaml . | nindent 4 }}
  {{- end }}
  template:
    metadata:
      labels: {{- include "ptally.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      # ptally counts only the processes that its pid namespace can see.
      hostPID: true
      hostNetwork: {{ .Values.hostNetwork }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with index $.Values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      containers:
        - name: ptally
          image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=:{{ .Values.port }}
            {{- if .Values.store.enabled }}
            - --store=/var/lib/ptally
            - --retain-size={{ .Values.store.retainSize }}
            - --retain-time={{ .Values.store.retainTime }}
            {{- end }}
            {{- if .Values.redact.enabled }}
            - {{ .Values.redact.pattern | empty | ternary "--redact" (print "--redact=" .Values.redact.pattern) | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: PTALLY_HOST_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: {{ .Values.port }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          # /healthz fails while the table of tasks is full, which a restart would not mend. So the
          # probes only ask whether ptally answers, and allow it five minutes on a starved node.
          readinessProbe:
            httpGet:
              path: /
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 30
          livenessProbe:
            httpGet:
              path: /
              port: metrics
            periodSeconds: 30
            timeoutSeconds: 20
            failureThreshold: 10
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
            # The names of the entries in these two are those of the pods and containers.
            - name: container-logs
              mountPath: /host/var/log/containers
              readOnly: true
            - name: pod-logs
              mountPath: /host/var/log/pods
              readOnly: true
            {{- if .Values.store.enabled }}
            - name: store
              mountPath: /var/lib/ptally
            {{- end }}
      volumes:
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
        - name: container-logs
          hostPath:
            path: /var/log/containers
        - name: pod-logs
          hostPath:
            path: /var/log/pods
        {{- if .Values.store.enabled }}
        - name: store
          hostPath:
            path: {{ .Values.store.hostPath }}
            type: DirectoryOrCreate
        {{- end }}
