# Joins the shards of sweep.yaml into /results/merged. This Job fails if the sweep did.
apiVersion: batch/v1
kind: Job
metadata:
  name: mirrorsim-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: merge
          image: registry.example.com/mirrorsim:latest
          command: [sh, -c, "mirrorsim merge /results/shard-* --out /results/merged"]
          volumeMounts:
            - { name: results, mountPath: /results }
      volumes:
        - name: results
          persistentVolumeClaim: { claimName: mirrorsim-results }
