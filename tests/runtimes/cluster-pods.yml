# The pods that cluster.sh looks at. Each that waits for a signal reads a pipe in the node's /signals.
{apiVersion: v1, kind: Namespace, metadata: {name: prod, labels: {when: before}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: staging, labels: {when: before}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: batch, labels: {when: before}}}
---
# This one is crowded by its neighbour, and is older than ptally.
apiVersion: v1
kind: Pod
metadata: {name: blog, namespace: staging, labels: {when: before}}
spec:
  volumes: [{name: signals, hostPath: {path: /signals}}]
  containers:
    - name: app
      image: localhost/busybox:1
      command: [sh, -c, 'echo waiting; read _ </signals/work; /bin/burn 100; echo finished; exec /bin/pause']
      volumeMounts: [{name: signals, mountPath: /signals}]
      resources: {requests: {cpu: 10m}}
---
apiVersion: v1
kind: Pod
metadata: {name: hog, namespace: batch, labels: {when: after}}
spec:
  hostNetwork: true
  volumes: [{name: signals, hostPath: {path: /signals}}]
  containers:
    - name: app
      image: localhost/busybox:1
      command:
        - sh
        - -c
        - |
          cp /bin/burn /tmp/miner; echo waiting; read _ </signals/crowd
          for each in 1 2 3 4; do /tmp/miner 3000 & done; wait; echo finished; exec /bin/pause
      volumeMounts: [{name: signals, mountPath: /signals}]
      resources: {requests: {cpu: 1200m}}
---
# This one is throttled, and has a secret in its arguments.
apiVersion: v1
kind: Pod
metadata: {name: shop, namespace: prod, labels: {when: after}}
spec:
  hostNetwork: true
  volumes: [{name: signals, hostPath: {path: /signals}}]
  containers:
    - name: app
      image: localhost/busybox:1
      command:
        - sh
        - -c
        - echo waiting; read _ </signals/burn; /bin/burn 3000; echo finished; exec /bin/pause
        - --db=postgres://shop:hunter2@db/shop
      volumeMounts: [{name: signals, mountPath: /signals}]
      resources: {limits: {cpu: 250m, memory: 64Mi}}
---
# This one fills a tmpfs until it is OOM-killed.
apiVersion: v1
kind: Pod
metadata: {name: cache, namespace: prod, labels: {when: after}}
spec:
  hostNetwork: true
  restartPolicy: Never
  volumes: [{name: cache, emptyDir: {medium: Memory}}]
  containers:
    - name: filler
      image: localhost/busybox:1
      command: [sh, -c, '/bin/dd if=/dev/zero of=/cache/all bs=1M; echo survived']
      volumeMounts: [{name: cache, mountPath: /cache}]
      resources: {limits: {memory: 32Mi}}
---
# This one fails three times, and then stays.
apiVersion: v1
kind: Pod
metadata: {name: crash, namespace: prod, labels: {when: after}}
spec:
  hostNetwork: true
  volumes: [{name: state, emptyDir: {}}]
  containers:
    - name: worker
      image: localhost/busybox:1
      command:
        - sh
        - -c
        - /bin/readlink /none; echo >>/state/runs; [ $(wc -l </state/runs) = 4 ] || exit 3; echo recovered; exec sleep 9999
      volumeMounts: [{name: state, mountPath: /state}]
---
# This one ignores the request to stop, as the first process of a container does by default.
apiVersion: v1
kind: Pod
metadata: {name: doomed, namespace: batch, labels: {when: after}}
spec:
  hostNetwork: true
  containers: [{name: sleeper, image: 'localhost/busybox:1', command: [sleep, '9999']}]
