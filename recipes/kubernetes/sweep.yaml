# A sweep as an Indexed Job, with a volume for its shards. Apply merge.yaml once it is complete.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: mirrorsim-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: mirrorsim-sweep
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimit: 8
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: sweep
          image: registry.example.com/mirrorsim:latest
          env:
            # Kubernetes sets JOB_COMPLETION_INDEX. This must equal `completions`.
            - { name: MIRRORSIM_SHARD_COUNT, value: "8" }
          # A shard that found failures is complete, and is not tried again: the merge judges.
          command:
            - sh
            - -c
            - |
              out="/results/shard-$JOB_COMPLETION_INDEX"
              rm -f "$out/summary.json"
              mirrorsim chaos --out "$out" "$@" || test -f "$out/summary.json"
            - sweep
          # mirrorsim sees the node's cores and not the pod's share, so --jobs follows `cpu`.
          args: [--seeds, 1..20000, --jobs, "2"]
          resources:
            requests: { cpu: "2", memory: 1Gi }
          volumeMounts:
            - { name: results, mountPath: /results }
      volumes:
        - name: results
          persistentVolumeClaim: { claimName: mirrorsim-results }
