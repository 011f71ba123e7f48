---
# Source: ptally/templates/daemonset.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ptally
  namespace: ptally
  labels:
    app.kubernetes.io/name: ptally
    app.kubernetes.io/instance: ptally
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ptally
      app.kubernetes.io/instance: ptally
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ptally
        app.kubernetes.io/instance: ptally
    spec:
      # ptally counts only the processes that its pid namespace can see.
      hostPID: true
      hostNetwork: false
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: ptally
          image: localhost/ptally:0.1.0
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --listen=:9747
            - --store=/var/lib/ptally
            - --retain-size=1G
            - --retain-time=7d
            - "--redact"
          env:
            - name: PTALLY_HOST_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 9747
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              add:
              - BPF
              - PERFMON
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsUser: 0
            seccompProfile:
              type: RuntimeDefault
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
          resources:
            limits:
              cpu: "1"
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 64Mi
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
            - name: store
              mountPath: /var/lib/ptally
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
        - name: store
          hostPath:
            path: /var/lib/ptally
            type: DirectoryOrCreate
